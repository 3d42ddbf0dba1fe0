// The last good addresses of one name, kept across restarts: a line with the format's version, then
// one address a line.
#pragma once

#include <string>
#include <vector>

#include "base/address.h"
#include "base/io/background_writer.h"

namespace holdfast::resolver {

class AddressFile {
 public:
  AddressFile(io::Loop& loop, const std::string& directory, std::string_view host);

  // Nothing for a missing or damaged file. One of a newer format is neither used nor replaced.
  [[nodiscard]] std::vector<IpAddress> load();
  // Writes off the loop, if the set has changed.
  void store(std::vector<IpAddress> addresses);

 private:
  void write_if_due();

  std::string path_;
  std::vector<IpAddress> wanted_;
  std::vector<IpAddress> written_;
  bool newer_format_ = false;
  MonoTime credit_spent_until_;
  io::Timer rest_;
  io::BackgroundWriter writer_;
};

}  // namespace holdfast::resolver
