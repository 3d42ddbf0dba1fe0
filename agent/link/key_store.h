// Salt's own key files in pki_dir. They are read again, off the loop, for each sign-in, so whatever
// an operator or salt-call does to them takes effect without a restart.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/api/hook.h"
#include "agent/link/options.h"
#include "base/io/mailbox.h"

namespace holdfast::link {

class KeyStore {
 public:
  using IdentityResult = Result<wire::Identity>;

  // A disk that hangs must not stop a failover: after this, the files as last read will do.
  static constexpr Duration kReadPatience = 1s;

  KeyStore(io::Loop& loop, KeyOptions options);

  // Calls back on a later turn. A missing key pair is made first, off the loop.
  api::Handle load_identity(std::function<void(const IdentityResult&)> done);
  // The last one loaded.
  [[nodiscard]] const std::optional<wire::Identity>& identity() const { return identity_; }

  // From the files as last read. A damaged one is an error, and is never replaced.
  [[nodiscard]] Result<wire::Trust> load_trust() const;
  // Records a master's key that has passed every check.
  void pin(const wire::Credentials& credentials, const wire::Trust& trust);
  // Called whenever a pin has reached the disk.
  void on_pinned(std::function<void()> callback) { on_pinned_ = std::move(callback); }

 private:
  struct Files {
    Result<std::string> private_key;
    Result<std::string> public_key;
    Result<std::string> pin;
    Result<std::string> signer;
    Result<std::string> next_key;
  };

  [[nodiscard]] static Files read_files(const KeyOptions& options);
  void read_again(bool make_key);
  void finish_loading(const IdentityResult& result);
  [[nodiscard]] IdentityResult read_identity();

  KeyOptions options_;
  std::function<void()> on_pinned_;
  io::Mailbox mailbox_;
  api::Hook<IdentityResult> waiting_;
  Files files_;
  bool reading_ = false;
  uint64_t pins_written_ = 0;
  io::Timer patience_;
  std::optional<wire::Identity> identity_;
  std::string identity_digest_;
  // Binding from the moment of the sign-in, also if the disk never takes it.
  std::optional<wire::PublicKey> unwritten_pin_;
};

}  // namespace holdfast::link
