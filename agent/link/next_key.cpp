#include "agent/link/next_key.h"

#include <map>

#include "base/file.h"

namespace holdfast::link {

Result<> check_fingerprint(std::string_view text, const std::string& hash) {
  std::string digits = to_lower(text);
  std::erase(digits, ':');
  const size_t wanted = (wire::fingerprint("", hash).size() + 1) / 3 * 2;
  if (digits.size() == wanted &&
      digits.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return {};
  }
  return fail("finger takes the ", hash,
              " fingerprint that `salt-key -F master` prints for the public key");
}

Result<> name_next_key(const KeyOptions& options, std::string_view fingerprint) {
  if (Result<> valid = check_fingerprint(fingerprint, options.fingerprint_hash); !valid)
    return valid;
  const auto pinned =
      read_file(options.path_of(kPinFile), 65536).and_then([](const std::string& pem) {
        return wire::PublicKey::from_pem(pem);
      });
  if (!pinned) return fail("no master's key is pinned: ", pinned.error().message);
  return replace_file(options.path_of(kNextKeyFile),
                      cat("version 1\nnext ", fingerprint, "\npinned ",
                          wire::fingerprint(pinned->pem(), options.fingerprint_hash),
                          "\nmaster_finger ", options.fingerprint, '\n'),
                      0644);
}

void trust_next_key(std::string_view file, wire::Trust& trust) {
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view line : split(file, "\n")) {
    const size_t space = std::min(line.find(' '), line.size());
    fields[line.substr(0, space)] = trim(line.substr(space));
  }
  if (fields["version"] != "1" || !trust.pinned ||
      fields["master_finger"] != trim(trust.fingerprint))
    return;
  for (const std::string_view field : {"next", "pinned"}) {
    if (!wire::has_fingerprint(trust.pinned->pem(), fields[field], trust.fingerprint_hash))
      continue;
    // After a rotation, master_finger is that of a key which is gone.
    if (!trust.fingerprint.empty()) trust.fingerprint = fields[field];
    if (field == "pinned") trust.next_fingerprint = fields["next"];
    return;
  }
}

}  // namespace holdfast::link
