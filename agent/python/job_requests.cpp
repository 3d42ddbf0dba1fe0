#include "agent/python/job_requests.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "agent/api/groups.h"
#include "agent/wire/msgpack.h"

namespace holdfast::python {
namespace {

Duration requested_timeout(const Value& seconds) {
  const double wanted = seconds.as_double().value_or(0);
  if (std::isnan(wanted) || wanted <= 0) return masters::Request::Options().try_timeout;
  return from_seconds(std::min(wanted, to_seconds(JobRequests::kMaxTimeout)));
}

}  // namespace

Result<> JobRequests::listen(const std::string& path) {
  if (listener_ && path == path_ && path_exists(path)) return {};
  auto socket = io::listen_privately(path);
  if (!socket) return pass_on(socket);
  path_ = path;
  listener_.emplace(loop_, std::move(*socket), [this](UniqueFd fd) { accept(std::move(fd)); });
  return {};
}

void JobRequests::accept(UniqueFd fd) {
  // A job that is turned away dials again.
  if (clients_.size() >= kMaxConnections || !io::peer_is_trusted(fd.get())) return;
  const auto client = clients_.emplace(clients_.end());
  client->stream.emplace(
      loop_, std::move(fd),
      io::Stream::Callbacks{
          .on_data = [this, client](std::string_view bytes) { read(*client, bytes); },
          .on_end = [this, client](const auto&) { clients_.erase(client); }});
}

void JobRequests::read(Client& client, std::string_view bytes) {
  if (client.asked) return;
  client.frames.feed(bytes);
  const auto next = client.frames.next();
  Result<> served;
  if (!next) {
    served = pass_on(next);
  } else if (const std::optional<std::string>& message = *next) {
    served = serve(client, *message);
  } else {
    return;
  }
  client.asked = true;
  if (!served) {
    answer(client, tl::unexpected(api::RequestError{api::RequestError::Kind::kRefused,
                                                    served.error().message}));
  }
}

Result<> JobRequests::serve(Client& client, std::string_view message) {
  auto unpacked = wire::unpack(message);
  if (!unpacked) return pass_on(unpacked);
  Value& request = *unpacked;
  if (request["version"].as_int() != kWorkerProtocolVersion) {
    return fail("holdfast speaks version ", kWorkerProtocolVersion,
                " of the worker's protocol, not ", request["version"].describe());
  }
  const std::string kind(request["kind"].text());
  const std::string master(request["master"].text());
  Value load = request.take("load");
  if (kind == "request") {
    if (load["cmd"].text().empty()) return fail("a request to the master needs a cmd");
    client.request.emplace(
        loop_, masters_,
        masters::Request::Options{.group = group_of(request),
                                  .master = master,
                                  .any_group = request["any_group"].truthy(),
                                  .timeout = requested_timeout(request["timeout"]),
                                  .try_timeout = requested_timeout(request["try_timeout"])},
        std::move(load), [&client](const api::Reply& reply) { answer(client, reply); });
    return {};
  }
  if (kind == "leave") {
    ask_leave(client, load);
    return {};
  }
  Value reply;
  if (kind == "pillar") {
    const std::string group(load["group"].text());
    const auto pid = static_cast<pid_t>(load["pid"].as_int().value_or(0));
    reply = callbacks_.on_pillar(group, pid, load.take("pillar"));
  } else if (kind == "event") {
    callbacks_.on_event({.group = master.empty() ? "" : group_of(request),
                         .master = master,
                         .jid = std::string(request["jid"].text()),
                         .load = std::move(load)});
  } else if (kind == "result") {
    const std::string uid(load["uid"].text());
    callbacks_.on_result(uid, load.take("content"));
  } else if (kind == "keys_removed") {
    callbacks_.on_keys_removed();
  } else {
    return fail("unknown kind of request: ", printable(kind));
  }
  answer(client, wire::pack(reply));
  return {};
}

void JobRequests::ask_leave(Client& client, const Value& load) const {
  static constexpr std::array kWords{"given", "withheld", "later", "never"};
  callbacks_.on_leave({.key = std::string(load["key"].text()),
                       .attempt = std::string(load["attempt"].text()),
                       .pid = static_cast<pid_t>(load["pid"].as_int().value_or(0)),
                       .answer = [&client, alive = std::weak_ptr(client.alive)](Leave leave) {
                         if (alive.expired()) return;
                         answer(client, wire::pack(kWords.at(static_cast<size_t>(leave))));
                       }});
}

std::string JobRequests::group_of(const Value& request) const {
  // A job may be older than the configuration, so either name may be gone.
  return api::group_of(masters_, request["master"].text())
      .value_or(api::group_of(masters_, request["group"].text()).value_or(""));
}

void JobRequests::answer(Client& client, const api::Reply& reply) {
  if (!client.stream) return;
  if (reply) return client.stream->write(frame(wire::pack(Value::map())) + frame(*reply));
  const bool timed_out = reply.error().kind == api::RequestError::Kind::kTimedOut;
  client.stream->write(
      frame(wire::pack(Value::map({{"error", reply.error().message}, {"timed_out", timed_out}}))));
}

}  // namespace holdfast::python
