#include "agent/link/scripted_master.h"

#include <netinet/in.h>

#include <algorithm>

namespace holdfast::link {
namespace {

constexpr uint8_t kMore = 1;
constexpr uint8_t kLong = 2;
constexpr uint8_t kCommand = 4;

std::string zmtp_frame(uint8_t flags, std::string_view body) {
  if (body.size() < 256) return cat(static_cast<char>(flags), static_cast<char>(body.size()), body);
  std::string frame(1, static_cast<char>(flags | kLong));
  for (size_t byte = 8; byte-- > 0;) frame += static_cast<char>(body.size() >> (8 * byte));
  return frame.append(body);
}

}  // namespace

ScriptedMaster::Port::Port() : socket(::socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  HOLDFAST_CHECK(bind(socket.get(), generic, size) == 0 &&
                 getsockname(socket.get(), generic, &size) == 0);
  number = ntohs(address.sin_port);
}

ScriptedMaster::ScriptedMaster(io::Loop& loop, wire::Transport transport)
    : loop_(loop), zeromq_(transport == wire::Transport::kZeromq) {}

void ScriptedMaster::start() {
  listen_on(request_port_, wire::Channel::kRequest);
  listen_on(publish_port_, wire::Channel::kPublish);
}

void ScriptedMaster::listen_on(Port& port, wire::Channel channel) {
  HOLDFAST_CHECK(listen(port.socket.get(), 64) == 0);
  port.listener.emplace(loop_, std::move(port.socket), [this, channel](UniqueFd accepted) {
    const auto client = clients_.emplace(clients_.end());
    client->channel = channel;
    const auto on_data = [this, client](std::string_view bytes) {
      if (deaf_on == client->channel) {
        ignored_bytes += bytes.size();
      } else if (zeromq_) {
        client->unread += bytes;
        while (client->greeted ? read_zmtp_frame(*client) : read_greeting(*client)) {
        }
      } else {
        read_tcp(*client, bytes);
      }
    };
    client->stream = std::make_unique<io::Stream>(
        loop_, std::move(accepted),
        io::Stream::Callbacks{.on_data = on_data,
                              .on_end = [this, client](const auto&) { clients_.erase(client); }});
  });
}

void ScriptedMaster::read_tcp(Client& client, std::string_view bytes) {
  client.splitter.feed(bytes);
  while (const auto packed = client.splitter.next().value()) {
    if (client.channel == wire::Channel::kPublish) {
      client.subscribed = true;
    } else {
      take_request(client, wire::unpack(*packed).value().take("body"));
    }
  }
}

bool ScriptedMaster::read_greeting(Client& client) const {
  const bool old = client.unread.size() > 10 && client.unread[10] < 3;
  const size_t size = old ? 14 : 64;
  if (client.unread.size() < size) return false;
  client.unread.erase(0, size);
  client.greeted = true;
  std::string greeting = cat('\xFF', std::string(8, '\0'), "\x7F\x03", old ? "\x06" : "\x01NULL");
  greeting.resize(size);
  if (old) {
    client.channel = wire::Channel::kBulk;
  } else {
    const std::string_view publisher = broker ? "XPUB" : "PUB";
    const std::string_view type = client.channel == wire::Channel::kPublish ? publisher : "ROUTER";
    greeting += zmtp_frame(kCommand, cat("\x05READY\x0BSocket-Type", std::string(3, '\0'),
                                         static_cast<char>(type.size()), type));
  }
  client.stream->write(greeting);
  return true;
}

bool ScriptedMaster::read_zmtp_frame(Client& client) {
  if (client.unread.empty()) return false;
  const auto flags = static_cast<uint8_t>(client.unread[0]);
  const size_t header = (flags & kLong) != 0 ? 9 : 2;
  if (client.unread.size() < header) return false;
  size_t size = 0;
  for (size_t i = 1; i < header; ++i) size = size << 8U | static_cast<uint8_t>(client.unread[i]);
  if (client.unread.size() < header + size) return false;
  const std::string body = client.unread.substr(header, size);
  client.unread.erase(0, header + size);

  if ((flags & (kCommand | kMore)) == 0) {
    take_request(client, wire::unpack(body).value());
  } else if (body.starts_with("\x04PING")) {
    client.stream->write(zmtp_frame(kCommand, "\x04PONG" + body.substr(7)));
  } else if (body.starts_with("\x09SUBSCRIBE")) {
    client.subscribed = true;
  }
  return true;
}

void ScriptedMaster::take_request(Client& client, Value envelope) {
  // The link promises one request at a time on a connection.
  HOLDFAST_CHECK(!client.request);
  ++requests;
  if (!workers_busy) return send(client, answer(envelope));
  client.request = std::move(envelope);
}

void ScriptedMaster::resume_workers() {
  workers_busy = false;
  for (Client& client : clients_) {
    if (const auto request = std::exchange(client.request, {})) send(client, answer(*request));
  }
}

Value ScriptedMaster::answer(const Value& envelope) {
  const Value& load = envelope["load"];
  if (other_keys) std::swap(keys, *other_keys);
  if (envelope["enc"].text() == "clear") {
    if (load["cmd"].text() != "_auth") return load;
    ++sign_ins;
    return keys.accept(load, publish_port_.number);
  }
  const auto request = keys.open_request(envelope);
  return request ? keys.seal_reply(*request, (*request)["echo"]) : Value("bad load");
}

void ScriptedMaster::send(Client& client, const Value& message) const {
  if (!zeromq_) {
    return client.stream->write(
        wire::pack(Value::map({{"head", Value::map()}, {"body", message}})));
  }
  const bool reply = client.channel != wire::Channel::kPublish;
  client.stream->write((reply ? zmtp_frame(kMore, "") : "") + zmtp_frame(0, wire::pack(message)));
}

void ScriptedMaster::publish(const Value& load) {
  const Value envelope = keys.seal_publish(load);
  for (Client& client : clients_) {
    if (client.subscribed) send(client, envelope);
  }
}

void ScriptedMaster::send_heartbeats() {
  for (Client& client : clients_) {
    if (client.greeted && client.channel != wire::Channel::kBulk)
      client.stream->write(zmtp_frame(kCommand, cat("\x04PING", std::string(2, '\0'))));
  }
}

size_t ScriptedMaster::subscribers() const {
  return std::count_if(clients_.begin(), clients_.end(),
                       [](const Client& client) { return client.subscribed; });
}

size_t ScriptedMaster::waiting_requests() const {
  return std::count_if(clients_.begin(), clients_.end(),
                       [](const Client& client) { return client.request.has_value(); });
}

}  // namespace holdfast::link
