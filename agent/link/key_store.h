// Salt's own key files in pki_dir. They are read again for each sign-in, so whatever an operator
// or salt-call does to them takes effect without a restart.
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

  KeyStore(io::Loop& loop, KeyOptions options);

  // Calls back on a later turn. A missing key pair is made first, off the loop.
  api::Handle load_identity(std::function<void(const IdentityResult&)> done);
  // The last one loaded.
  [[nodiscard]] const std::optional<wire::Identity>& identity() const { return identity_; }

  // A damaged file is an error, and is never replaced.
  [[nodiscard]] Result<wire::Trust> load_trust() const;
  // Records a master's key that has passed every check.
  void pin(const wire::Credentials& credentials, const wire::Trust& trust);

 private:
  void load_or_make();
  void finish_loading(const IdentityResult& result);
  [[nodiscard]] IdentityResult read_identity();
  [[nodiscard]] std::string path_of(std::string_view name) const;

  KeyOptions options_;
  io::Mailbox mailbox_;
  api::Hook<IdentityResult> waiting_;
  bool loading_ = false;
  std::optional<wire::Identity> identity_;
  std::string identity_digest_;
  // Binding from the moment of the sign-in, also if the disk never takes it.
  std::optional<wire::PublicKey> unwritten_pin_;
};

}  // namespace holdfast::link
