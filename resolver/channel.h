// A c-ares channel on our loop. Each round has its own, because a channel reads resolv.conf only
// once and, in newer releases, caches answers.
#pragma once

#include <ares.h>

#include <functional>
#include <list>
#include <map>
#include <string>

#include "base/io/loop.h"
#include "base/io/watchers.h"
#include "resolver/dns_cache.h"

namespace holdfast::resolver {

class Channel {
 public:
  // `full_name` is the name with the search domain under which it was found. The callback may come
  // from inside ask(), and must not destroy the channel.
  using Callback = std::function<void(Answer answer, const std::string& full_name)>;

  Channel(io::Loop& loop, Duration first_timeout);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  // Drops the open questions without a callback.
  ~Channel();

  void ask(const std::string& host, Family family, Callback callback);

 private:
  static void on_socket(void* self, ares_socket_t fd, int readable, int writable);
  static void on_result(void* question, int status, int timeouts, ares_addrinfo* info);
  void process(ares_socket_t readable, ares_socket_t writable);
  void rearm();

  io::Loop& loop_;
  ares_channel channel_ = nullptr;
  int init_status_ = ARES_SUCCESS;
  std::list<Callback> questions_;
  std::map<ares_socket_t, io::Poll> polls_;
  io::Timer timer_;
};

}  // namespace holdfast::resolver
