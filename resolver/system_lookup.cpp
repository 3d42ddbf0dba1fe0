#include "resolver/system_lookup.h"

#include <netdb.h>

#include <algorithm>
#include <utility>

namespace holdfast::resolver {
namespace {

std::vector<IpAddress> ask_c_library(const std::string& host) {
  const addrinfo hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  std::vector<IpAddress> found;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &list) != 0) return found;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    if (const auto endpoint = Endpoint::from_sockaddr(entry->ai_addr)) {
      found.push_back(endpoint->address);
    }
  }
  freeaddrinfo(list);
  return found;
}

}  // namespace

SystemLookup::SystemLookup(io::Loop& loop, std::string host, std::function<void()> on_news)
    : host_(std::move(host)), on_news_(std::move(on_news)), mailbox_(loop) {}

void SystemLookup::ask(std::weak_ptr<Waiter> waiter) {
  std::erase_if(waiters_, [](const auto& earlier) { return earlier.expired(); });
  waiters_.push_back(std::move(waiter));
  if (std::exchange(running_, true)) return;
  const auto found = std::make_shared<std::vector<IpAddress>>();
  mailbox_.run_off_loop([found, host = host_] { *found = ask_c_library(host); },
                        [this, found] { finish(std::move(*found)); });
}

void SystemLookup::finish(std::vector<IpAddress> found) {
  running_ = false;
  bool news = !found.empty() && !std::ranges::is_permutation(found, latest_);
  latest_ = std::move(found);
  for (const auto& weak : std::exchange(waiters_, {})) {
    if (const auto waiter = weak.lock()) {
      news = false;
      (*waiter)();
    }
  }
  if (news) on_news_();
}

}  // namespace holdfast::resolver
