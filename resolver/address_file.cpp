#include "resolver/address_file.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::resolver {
namespace {

constexpr std::string_view kAddressFileMagic = "holdfast addresses ";
constexpr int kAddressFileVersion = 1;
constexpr size_t kMaxAddressFileBytes = 65536;
// A name that gives other addresses each time must not wear out the flash of a small device.
constexpr int kWritesAtOnce = 5;
constexpr Duration kRestBetweenWrites = 10min;

std::string file_name_for(std::string_view host) {
  std::string name;
  for (const char character : to_lower(host)) {
    const bool plain = std::isalnum(static_cast<unsigned char>(character)) != 0 ||
                       character == '-' || (character == '.' && !name.empty());
    name += plain ? std::string(1, character) : cat('%', to_hex({&character, 1}));
  }
  return name;
}

}  // namespace

AddressFile::AddressFile(io::Loop& loop, const std::string& directory, std::string_view host)
    : path_(cat(directory, '/', file_name_for(host))),
      rest_(loop, [this] { write_if_due(); }),
      writer_(loop, "a master's addresses will not outlast a restart") {}

std::vector<IpAddress> AddressFile::load() {
  const std::string text = read_file(path_, kMaxAddressFileBytes).value_or("");
  if (!text.starts_with(kAddressFileMagic)) return {};
  const auto lines = split(std::string_view(text).substr(kAddressFileMagic.size()), "\n");
  const int64_t version = parse_integer(lines[0]).value_or(0);
  newer_format_ = version > kAddressFileVersion;
  if (newer_format_) log::warning(path_, " is from a newer holdfast, and is left alone");
  if (version != kAddressFileVersion) return {};
  for (const std::string_view line : lines) {
    if (const auto address = IpAddress::parse(line)) written_.push_back(*address);
  }
  return written_;
}

void AddressFile::store(std::vector<IpAddress> addresses) {
  wanted_ = std::move(addresses);
  write_if_due();
}

void AddressFile::write_if_due() {
  const bool stored = !writer_.failing() && std::ranges::is_permutation(wanted_, written_);
  if (newer_format_ || stored) return;
  const MonoTime now = mono_now();
  const MonoTime allowed = credit_spent_until_ - (kWritesAtOnce - 1) * kRestBetweenWrites;
  if (now < allowed) return rest_.start_at(allowed);
  credit_spent_until_ = std::max(credit_spent_until_, now) + kRestBetweenWrites;
  written_ = wanted_;

  std::string text = cat(kAddressFileMagic, kAddressFileVersion, '\n');
  for (const IpAddress& address : wanted_) text += cat(address.to_string(), '\n');
  writer_.submit([path = path_, text] {
    const auto made = make_directories(parent_directory(path), 0700);
    return made ? replace_file(path, text, 0600) : made;
  });
}

}  // namespace holdfast::resolver
