#include "agent/operator/control/control.h"

#include <unistd.h>

#include <csignal>
#include <tuple>
#include <utility>

#include "agent/wire/msgpack.h"
#include "base/file.h"

namespace holdfast::control {
namespace {

std::string pack_control_reply(Result<Value> outcome) {
  Value reply = Value::map({{"version", kControlVersion}});
  if (outcome) {
    reply.set("result", std::move(*outcome));
  } else {
    reply.set("error", outcome.error().message);
  }
  return wire::pack(reply);
}

Result<> check_control_version(const Value& message, std::string_view sender) {
  if (message["version"].as_int() == kControlVersion) return {};
  return fail(sender, " speaks version ", message["version"].describe(20),
              " of the control protocol, not ", kControlVersion,
              ": restart holdfast, so that the command and the daemon are of one release");
}

Result<Value> open_control_reply(std::string_view bytes) {
  auto reply = wire::unpack(bytes);
  if (!reply) return fail("cannot read the daemon's reply: ", reply.error().message);
  if (const Value* error = reply->find("error")) return fail(error->text());
  if (const auto known = check_control_version(*reply, "the daemon"); !known) return pass_on(known);
  return reply->take("result");
}

}  // namespace

struct ControlServer::Client {
  Client(io::Loop& loop, UniqueFd socket, io::Stream::Callbacks callbacks,
         std::function<void()> drop, Duration allowed)
      : stream(loop, std::move(socket), std::move(callbacks)),
        deadline(loop, std::move(drop)),
        patience(allowed) {
    deadline.start(patience);
  }

  void answer(Result<Value> outcome) {
    listening = false;
    if (std::exchange(answered, true)) return;
    stream.write(pack_control_reply(std::move(outcome)));
    deadline.start(patience);
  }

  io::Stream stream;
  io::Timer deadline;
  Duration patience;
  wire::MessageSplitter splitter{kMaxControlRequestBytes};
  bool listening = true;
  bool answered = false;
};

std::string control_socket_path(const std::string& run_dir) { return run_dir + "/control.sock"; }

ControlServer::ControlServer(io::Loop& loop, Duration patience)
    : loop_(loop), patience_(patience) {}

ControlServer::~ControlServer() {
  if (listener_) unlink(path_.c_str());
}

Result<> ControlServer::listen(const std::string& path) {
  auto socket = io::listen_privately(path);
  if (!socket) return pass_on(socket);
  path_ = path;
  listener_.emplace(loop_, std::move(*socket), [this](UniqueFd fd) { accept(std::move(fd)); });
  return {};
}

void ControlServer::add_command(std::string name, ControlHandler handler) {
  const bool is_new = commands_.emplace(std::move(name), std::move(handler)).second;
  HOLDFAST_CHECK(is_new);
}

void ControlServer::accept(UniqueFd socket) {
  // A refusal fits the buffer of a new socket, so these writes cannot block.
  const auto refuse = [&socket](const auto&... why) {
    std::ignore = write_all(socket.get(), pack_control_reply(fail(why...)));
  };
  if (!io::peer_is_trusted(socket.get())) return refuse("only root may control holdfast");
  if (clients_.size() >= kMaxControlClients) {
    return refuse("the daemon is serving ", kMaxControlClients, " commands already");
  }
  const uint64_t id = ++last_client_;
  const auto drop = [this, id] { clients_.erase(id); };
  io::Stream::Callbacks callbacks{
      .on_data = [this, id](std::string_view bytes) { read(id, bytes); },
      .on_end = [drop](const std::optional<Error>&) { drop(); },
      .on_flushed = drop};
  clients_[id] =
      std::make_shared<Client>(loop_, std::move(socket), std::move(callbacks), drop, patience_);
}

void ControlServer::read(uint64_t id, std::string_view bytes) {
  const std::shared_ptr<Client> client = clients_.at(id);
  if (!client->listening) return;
  client->splitter.feed(bytes);
  const auto message = client->splitter.next();
  if (!message) return client->answer(fail("bad request: ", message.error().message));
  if (const auto& whole = *message) dispatch(client, *whole);
}

void ControlServer::dispatch(const std::shared_ptr<Client>& client, std::string_view request) {
  client->listening = false;
  client->deadline.stop();
  const auto message = wire::unpack(request);
  if (!message) return client->answer(fail("bad request: ", message.error().message));
  if (const auto known = check_control_version(*message, "the command"); !known) {
    return client->answer(pass_on(known));
  }
  const std::string_view name = (*message)["command"].text();
  const auto command = commands_.find(name);
  if (command == commands_.end()) {
    return client->answer(fail("the running daemon has no command \"", printable(name, 60), '"'));
  }
  command->second((*message)["arguments"], [weak = std::weak_ptr(client)](Result<Value> outcome) {
    if (const auto waiting = weak.lock()) waiting->answer(std::move(outcome));
  });
}

Result<Value> call_daemon(const std::string& path, std::string_view command, Value arguments,
                          Duration limit) {
  Value request = Value::map({{"version", kControlVersion}, {"command", command}});
  request.set("arguments", std::move(arguments));
  std::string bytes = wire::pack(request);
  if (bytes.size() > kMaxControlRequestBytes) {
    return fail("the request has ", bytes.size(), " bytes; the limit is ", kMaxControlRequestBytes);
  }
  auto socket = io::connect_unix(path);
  if (!socket) {
    Error error = socket.error();
    if (means_no_daemon(error)) error.message = cat("holdfast is not running (", path, ")");
    if (error.code == EACCES) error.message += " (only root may control holdfast)";
    return tl::unexpected(std::move(error));
  }

  // A daemon that refuses us closes the socket, perhaps before we have written.
  const auto on_sigpipe = std::signal(SIGPIPE, SIG_IGN);
  io::Loop loop;
  wire::MessageSplitter splitter;
  std::optional<Result<Value>> outcome;
  const auto on_data = [&](std::string_view received) {
    splitter.feed(received);
    const auto message = splitter.next();
    if (!message) {
      outcome.emplace(fail("cannot read the daemon's reply: ", message.error().message));
    } else if (const auto& whole = *message) {
      outcome.emplace(open_control_reply(*whole));
    }
  };
  const auto on_end = [&](const std::optional<Error>&) {
    if (!outcome) outcome.emplace(fail("the daemon closed the connection without a reply"));
  };
  io::Stream stream(loop, std::move(*socket), {.on_data = on_data, .on_end = on_end});
  stream.write(std::move(bytes));
  loop.run_until([&] { return outcome.has_value(); }, limit);
  std::signal(SIGPIPE, on_sigpipe);
  if (!outcome) return fail("the daemon did not answer in ", seconds_text(limit));
  return std::move(*outcome);
}

bool means_no_daemon(const Error& error) {
  return error.code == ENOENT || error.code == ECONNREFUSED;
}

}  // namespace holdfast::control
