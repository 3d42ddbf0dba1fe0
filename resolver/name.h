// Keeps one host name resolved: drives a DnsCache with the hosts file, c-ares and the C library.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/io/loop.h"
#include "resolver/dns_cache.h"

namespace holdfast::resolver {

class AddressFile;
class HostsFile;
class Lookup;
class SystemLookup;

struct Options {
  Policy policy;
  // Where the last good answer is kept across restarts; made when needed. Empty keeps nothing.
  std::string directory;
  // Use what is kept there, but write nothing.
  bool read_only = false;
  uint64_t seed = 0;
  // The first wait for a DNS server. Each is asked three times, with twice the wait each time.
  Duration first_timeout = 1s;

  bool operator==(const Options&) const = default;
};

// The getters and inputs are DnsCache's, which says what they mean.
class Name {
 public:
  // Starts not healthy, and looks the name up on the loop's next turn. A literal, and addresses
  // from an earlier run, are there at once and without a call. `on_change` comes when the
  // addresses, a standing, the source or the problem changed, or a round ended; it may destroy this
  // object.
  Name(io::Loop& loop, std::string host, Options options, std::function<void()> on_change);
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;
  ~Name();

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] std::vector<IpAddress> addresses() const { return dns_cache_.addresses(); }
  [[nodiscard]] Standing standing(const IpAddress& address) const {
    return dns_cache_.standing(address);
  }
  [[nodiscard]] const Problem& problem() const { return dns_cache_.problem(); }
  [[nodiscard]] Source source() const { return dns_cache_.source(); }
  [[nodiscard]] bool looking() const { return dns_cache_.looking(); }

  void ask_now();
  void set_healthy(bool healthy);
  void set_policy(const Policy& policy);

 private:
  void advance();
  void start_round(RoundId round);
  void rearm();

  io::Loop& loop_;
  std::string host_;
  Duration first_timeout_;
  std::function<void()> on_change_;
  DnsCache dns_cache_;
  std::unique_ptr<HostsFile> hosts_;
  std::unique_ptr<SystemLookup> system_;
  std::unique_ptr<AddressFile> kept_;
  std::map<RoundId, std::unique_ptr<Lookup>> lookups_;
  io::Timer timer_;
};

}  // namespace holdfast::resolver
