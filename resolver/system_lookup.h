// getaddrinfo, for names that only an NSS module knows. It can block for ever, so it runs on a
// detached thread, and only one at a time.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/io/mailbox.h"

namespace holdfast::resolver {

class SystemLookup {
 public:
  using Waiter = std::function<void()>;

  // `on_news` comes when new addresses arrive after every waiter has given up.
  SystemLookup(io::Loop& loop, std::string host, std::function<void()> on_news);

  // Starts a look-up or joins the one in flight. The waiter is called at its end, if it still
  // lives.
  void ask(std::weak_ptr<Waiter> waiter);
  // What the last look-up that ended has found.
  [[nodiscard]] const std::vector<IpAddress>& latest() const { return latest_; }

 private:
  void finish(std::vector<IpAddress> found);

  std::string host_;
  std::function<void()> on_news_;
  std::vector<IpAddress> latest_;
  std::vector<std::weak_ptr<Waiter>> waiters_;
  bool running_ = false;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::resolver
