// TLS for TCP and WebSocket, on bytes alone: the connection moves them.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "agent/link/options.h"
#include "base/io/mailbox.h"
#include "base/result.h"

struct ssl_ctx_st;
struct ssl_st;

namespace holdfast::link {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// Reads the files.
[[nodiscard]] Result<TlsContext> make_tls_context(const TlsOptions& options);

// The context as the files last gave it.
class TlsFiles {
 public:
  TlsFiles(io::Loop& loop, std::optional<TlsOptions> options);

  [[nodiscard]] const Result<TlsContext>& context() const { return context_; }
  // Off the loop. For after a failure: the certificates may have been renewed.
  void read_again();

 private:
  std::optional<TlsOptions> options_;
  Result<TlsContext> context_;
  bool reading_ = false;
  io::Mailbox mailbox_;
};

class Tls {
 public:
  // The certificate must name the host, or the address, which is all that salt-minion checks.
  // The address is unknown if a proxy resolves the name.
  Tls(const TlsContext& context, std::string host, const std::optional<IpAddress>& address);

  // Takes what came from the peer, moves the handshake on, and gives the plain text.
  [[nodiscard]] Result<std::string> receive(std::string_view bytes);
  // Only once established.
  [[nodiscard]] Result<> send(std::string_view plain);
  // What is to go to the peer.
  [[nodiscard]] bool has_output() const;
  [[nodiscard]] std::string take_output();
  [[nodiscard]] bool established() const { return established_; }

 private:
  [[nodiscard]] Result<> shake_hands();

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string host_;
  std::optional<IpAddress> address_;
  bool established_ = false;
};

}  // namespace holdfast::link
