#include "agent/python/job_requests.h"

#include <algorithm>
#include <cmath>

#include "agent/api/groups.h"
#include "agent/python/codec.h"
#include "agent/wire/msgpack.h"

namespace holdfast::python {
namespace {

Duration requested_timeout(double wanted) {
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
  auto next = client.frames.next();
  Result<> served;
  if (!next) {
    served = pass_on(next);
  } else if (std::optional<std::string>& message = *next) {
    served = serve(client, std::move(*message));
  } else {
    return;
  }
  client.asked = true;
  if (!served) refuse(client, {api::RequestError::Kind::kRefused, served.error().message});
}

Result<> JobRequests::serve(Client& client, std::string message) {
  auto fields = wire::unpack_in_place(std::move(message));
  if (!fields) return pass_on(fields);
  if (const Value& version = (*fields)["version"]; version.as_int() != protocol::kSocketVersion) {
    return fail("holdfast speaks version ", protocol::kSocketVersion,
                " of the worker's protocol, not ", version.describe());
  }
  Result<protocol::Ask> ask = decode<protocol::Ask>(std::move(*fields));
  return ask ? serve(client, std::move(*ask)) : pass_on(ask);
}

Result<> JobRequests::serve(Client& client, protocol::Ask ask) {
  const std::string master = ask.master.value_or("");
  switch (ask.kind) {
    case protocol::Errand::kRequest:
      if (ask.load["cmd"].text().empty()) return fail("a request to the master needs a cmd");
      client.request.emplace(
          loop_, masters_,
          masters::Request::Options{.group = group_of(ask),
                                    .master = master,
                                    .any_group = ask.any_group,
                                    .timeout = requested_timeout(ask.timeout),
                                    .try_timeout = requested_timeout(ask.try_timeout)},
          std::move(ask.load), [&client](api::Reply reply) {
            reply ? answer(client, std::move(*reply)) : refuse(client, reply.error());
          });
      return {};
    case protocol::Errand::kLeave:
      return decode<protocol::LeaveWanted>(std::move(ask.load))
          .map([&](protocol::LeaveWanted wanted) { ask_leave(client, std::move(wanted)); });
    case protocol::Errand::kPillar:
      return decode<protocol::PillarOffer>(std::move(ask.load))
          .map([&](protocol::PillarOffer offer) {
            answer(client, wire::pack_lazily(encode(callbacks_.on_pillar(std::move(offer)))));
          });
    case protocol::Errand::kEvent:
      callbacks_.on_event({.group = master.empty() ? "" : group_of(ask),
                           .master = master,
                           .jid = std::string(ask.jid.text()),
                           .load = std::move(ask.load)});
      break;
    case protocol::Errand::kResult: {
      auto result = decode<protocol::UnstoredResult>(std::move(ask.load));
      if (!result) return pass_on(result);
      callbacks_.on_result(result->uid, std::move(result->content));
      break;
    }
    case protocol::Errand::kKeysRemoved:
      callbacks_.on_keys_removed();
      break;
  }
  answer(client, wire::pack({}));
  return {};
}

void JobRequests::ask_leave(Client& client, protocol::LeaveWanted wanted) const {
  callbacks_.on_leave({.key = std::move(wanted.key),
                       .attempt = std::move(wanted.attempt),
                       .pid = wanted.pid,
                       .answer = [&client, alive = std::weak_ptr(client.alive)](Leave leave) {
                         if (!alive.expired()) answer(client, wire::pack(encode(leave)));
                       }});
}

std::string JobRequests::group_of(const protocol::Ask& ask) const {
  // A job may be older than the configuration, so either name may be gone.
  return api::group_of(masters_, ask.master.value_or(""))
      .value_or(api::group_of(masters_, ask.group).value_or(""));
}

void JobRequests::answer(Client& client, Source packed_reply) {
  Source frames = frame_lazily(std::move(packed_reply));
  frames.prepend(frame(wire::pack(encode(protocol::Outcome()))));
  if (client.stream) client.stream->write(std::move(frames));
}

void JobRequests::refuse(Client& client, const api::RequestError& error) {
  protocol::Outcome outcome{error.message, error.kind == api::RequestError::Kind::kTimedOut};
  if (client.stream) client.stream->write(frame(wire::pack(encode(std::move(outcome)))));
}

}  // namespace holdfast::python
