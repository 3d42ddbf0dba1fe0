// The questions of one round: A and AAAA apart, so that neither waits for the other, and then the
// C library if DNS has given no address.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/io/loop.h"
#include "resolver/channel.h"
#include "resolver/dns_cache.h"
#include "resolver/system_lookup.h"

namespace holdfast::resolver {

class Lookup {
 public:
  // Once for each family. It may come from inside the constructor, and must not destroy the lookup.
  using Callback = std::function<void(Family, Answer)>;

  // `fallback` may be null.
  Lookup(io::Loop& loop, const std::string& host, Duration first_timeout, SystemLookup* fallback,
         Callback on_answer);

 private:
  void handle_dns(Family family, Answer answer, const std::string& full_name);
  void ask_fallback();
  void finish_with_fallback();

  SystemLookup* fallback_;
  Callback on_answer_;
  // Answers without an address, kept back while the C library may yet replace them.
  std::map<Family, Answer> held_;
  std::optional<std::string> found_as_;
  std::shared_ptr<SystemLookup::Waiter> waiter_;
  io::Timer patience_;
  Channel channel_;
};

}  // namespace holdfast::resolver
