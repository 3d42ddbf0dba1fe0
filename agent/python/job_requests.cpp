#include "agent/python/job_requests.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "agent/api/groups.h"
#include "agent/python/codec.h"
#include "agent/wire/msgpack.h"

namespace holdfast::python {
namespace {

Duration requested_timeout(double wanted) {
  if (std::isnan(wanted) || wanted <= 0) return masters::Request::Options().try_timeout;
  return from_seconds(std::min(wanted, to_seconds(JobRequests::kMaxTimeout)));
}

// What is fetched ahead has connections of its own.
bool takes_turns(const protocol::Ask& ask) {
  return ask.kind == protocol::Errand::kRequest && ask.load["cmd"].text() == "_serve_file";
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
          .on_end =
              [this, client](const auto&) {
                const bool had_chunk = client->chunk != nullptr;
                clients_.erase(client);
                if (had_chunk) send_chunks();
              }});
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
    case protocol::Errand::kAhead:
      if (ask.load["cmd"].text().empty()) return fail("a request to the master needs a cmd");
      takes_turns(ask) ? line_up(client, std::move(ask)) : send(client, std::move(ask));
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

void JobRequests::send(Client& client, protocol::Ask ask) {
  masters::Request::Options options{.group = group_of(ask),
                                    .master = ask.master.value_or(""),
                                    .any_group = ask.any_group,
                                    .timeout = requested_timeout(ask.timeout),
                                    .try_timeout = requested_timeout(ask.try_timeout),
                                    .ahead = ask.kind == protocol::Errand::kAhead};
  const auto on_reply = [this, &client](api::Reply reply) {
    reply ? answer(client, std::move(*reply)) : refuse(client, reply.error());
    if (std::exchange(client.chunk, nullptr)) send_chunks();
  };
  client.request.emplace(loop_, masters_, std::move(options), std::move(ask.load), on_reply);
}

void JobRequests::line_up(Client& client, protocol::Ask ask) {
  std::string group = group_of(ask);
  const auto other = ask.any_group ? api::serving_master(masters_, group, "", true) : std::nullopt;
  if (other) group = api::group_of(masters_, *other).value_or(group);
  const bool first = !ask.load["loc"].truthy();
  client.chunk = std::make_unique<Chunk>(Chunk{std::move(group), first, std::move(ask)});
  send_chunks();
}

// In the order of their coming. Chunks that wait for a group that is away hold up no other's.
void JobRequests::send_chunks() {
  struct Count {
    size_t all = 0;
    size_t later = 0;
  };
  std::map<std::string, Count> under_way;
  const auto count = [&under_way](const Chunk& chunk) {
    ++under_way[chunk.group].all;
    under_way[chunk.group].later += chunk.first ? 0 : 1;
  };
  for (const Client& client : clients_) {
    if (client.chunk && !client.chunk->waiting) count(*client.chunk);
  }
  for (Client& client : clients_) {
    if (!client.chunk) continue;
    Chunk& chunk = *client.chunk;
    const auto [all, later] = under_way[chunk.group];
    if (all >= kMostChunks || (!chunk.first && later >= kMostLaterChunks)) continue;
    if (auto ask = std::exchange(chunk.waiting, std::nullopt)) {
      count(chunk);
      send(client, std::move(*ask));
    }
  }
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
  const bool timed_out = error.kind == api::RequestError::Kind::kTimedOut;
  protocol::Outcome outcome{error.message, timed_out,
                            timed_out && client.request && client.request->was_cut_off()};
  if (client.stream) client.stream->write(frame(wire::pack(encode(std::move(outcome)))));
}

}  // namespace holdfast::python
