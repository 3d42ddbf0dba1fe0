// Authenticated encryption of what the spool keeps at rest.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tl/expected.hpp>

#include "agent/spool/database.h"
#include "base/pieces.h"

namespace holdfast::spool {

class Sealer {
 public:
  // With a key that lives and dies with the object.
  [[nodiscard]] static Sealer ephemeral();
  // With the key in `directory`, made there if missing. Two processes may race to make it.
  [[nodiscard]] static tl::expected<Sealer, Failure> open(const std::string& directory);

  // `label` is not stored, but must be the same to unseal: it ties a value to its row.
  // The source must not outlive this.
  [[nodiscard]] Source seal(Source plain, std::string_view label) const;
  [[nodiscard]] std::optional<std::string> unseal(std::string sealed, std::string_view label) const;

 private:
  Sealer();

  std::unique_ptr<unsigned char, void (*)(void*)> key_;
};

}  // namespace holdfast::spool
