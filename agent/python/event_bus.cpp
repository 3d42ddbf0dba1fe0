#include "agent/python/event_bus.h"

#include <openssl/crypto.h>
#include <sys/socket.h>

#include <array>
#include <ctime>

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::python {
namespace {

constexpr std::string_view kTagEnd = "\n\n";
// How a map of two entries starts. As the top byte of a length it would mean two gigabytes.
constexpr char kBareFrameStart = '\x82';

Result<UniqueFd> listen_for_bus(const std::string& path, const std::optional<Endpoint>& endpoint) {
  if (!endpoint) return io::listen_privately(path);
  const sockaddr_storage address = endpoint->to_sockaddr();
  UniqueFd fd(socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (!fd || setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(fd.get(), SOMAXCONN) != 0) {
    return fail_errno("cannot listen on ", endpoint->to_string());
  }
  return fd;
}

// Takes as long wherever the two differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  return given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

// "2026-01-02T03:04:05.000006", in UTC.
std::string event_stamp() {
  const WallTime now = wall_now();
  const time_t seconds = to_unix_seconds(now);
  tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  const size_t length = strftime(text.data(), text.size(), "%FT%T", &parts);
  const std::string padded = std::to_string((now.time_since_epoch() % 1s + 1s).count());
  return cat(std::string_view(text.data(), length), '.', padded.substr(1));
}

}  // namespace

Result<> EventBus::listen(const BusAddress& address) {
  const bool in_place =
      address.pub_endpoint || (path_exists(address.pub_path) && path_exists(address.pull_path));
  if (pub_ && address == address_ && in_place) return {};
  pub_.reset();
  pull_.reset();
  address_ = address;
  auto pub = listen_for_bus(address.pub_path, address.pub_endpoint);
  if (!pub) return pass_on(pub);
  auto pull = listen_for_bus(address.pull_path, address.pull_endpoint);
  if (!pull) return pass_on(pull);
  pub_.emplace(loop_, std::move(*pub), [this](UniqueFd fd) { add_reader(std::move(fd)); });
  pull_.emplace(loop_, std::move(*pull), [this](UniqueFd fd) { add_writer(std::move(fd)); });
  return {};
}

void EventBus::add_reader(UniqueFd fd) {
  if (readers_.size() >= kMaxClients) {
    return log::warning("the event bus refused a reader: it has ", kMaxClients, " already");
  }
  const auto reader = readers_.emplace(readers_.end());
  reader->emplace(
      loop_, std::move(fd),
      io::Stream::Callbacks{.on_data = [](std::string_view) {},
                            .on_end = [this, reader](const auto&) { readers_.erase(reader); }});
}

void EventBus::add_writer(UniqueFd fd) {
  if (writers_.size() >= kMaxClients) {
    return log::warning("the event bus refused a writer: it has ", kMaxClients, " already");
  }
  const auto writer = writers_.emplace(writers_.end());
  const auto on_data = [this, writer](std::string_view bytes) {
    if (const auto read = read_events(*writer, bytes); !read) {
      log::warning("the event bus disconnected a writer: ", read.error().message);
      writers_.erase(writer);
    }
  };
  writer->stream.emplace(
      loop_, std::move(fd),
      io::Stream::Callbacks{.on_data = on_data,
                            .on_end = [this, writer](const auto&) { writers_.erase(writer); }});
}

Result<> EventBus::read_events(Writer& writer, std::string_view bytes) {
  const bool bare = writer.bare.value_or(bytes.starts_with(kBareFrameStart));
  writer.bare = bare;
  bare ? writer.messages.feed(bytes) : writer.frames.feed(bytes);
  while (true) {
    const auto next = bare ? writer.messages.next() : writer.frames.next();
    if (!next) return pass_on(next);
    const std::optional<std::string>& message = *next;
    if (!message) return {};
    if (auto taken = take_event(*message); !taken) return taken;
  }
}

Result<> EventBus::take_event(std::string_view message) {
  const auto envelope = wire::unpack(message);
  if (!envelope) return pass_on(envelope);
  const std::string_view body = (*envelope)["body"].text();
  const size_t tag_length = body.find(kTagEnd);
  if (tag_length == std::string_view::npos) return fail("an event has no tag");
  auto data = wire::unpack(body.substr(tag_length + kTagEnd.size()));
  if (!data) return pass_on(data);
  const std::string tag(body.substr(0, tag_length));
  // Any local user can be a reader, and would learn the token from the first event.
  const Value token = data->is_map() ? data->take("_ipc_token") : Value();
  broadcast(token.is_nil() ? std::string(body) : cat(tag, kTagEnd, wire::pack(*data)));
  if (address_.token.empty() || is_same_secret(token.text(), address_.token)) {
    on_event_(tag, std::move(*data));
  } else {
    note_missing_token(tag);
  }
  return {};
}

void EventBus::note_missing_token(std::string_view tag) {
  const MonoTime now = mono_now();
  if (warned_of_token_ && now - *warned_of_token_ < 1min) return;
  warned_of_token_ = now;
  log::warning("not acting on the local event ", printable(tag),
               ": it lacks the token in sock_dir/ipc_write_token (logged once a minute at most)");
}

void EventBus::publish(std::string_view tag, Value data) {
  data.set("_stamp", event_stamp());
  broadcast(cat(tag, kTagEnd, wire::pack(data)));
}

void EventBus::broadcast(std::string body) {
  std::erase_if(readers_, [](const auto& reader) {
    const bool behind = reader && reader->queued_bytes() > kMaxBacklogBytes;
    if (behind) log::warning("the event bus disconnected a reader that had stopped reading");
    return behind;
  });
  if (readers_.empty()) return;
  Value envelope = Value::map({{"head", Value::map()}});
  envelope.set("body", Value::bytes(std::move(body)));
  const std::string packed =
      address_.length_prefix ? frame(wire::pack(envelope)) : wire::pack(envelope);
  for (auto& reader : readers_) {
    if (reader) reader->write(packed);
  }
}

}  // namespace holdfast::python
