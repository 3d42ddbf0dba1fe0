#include "resolver/channel.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace holdfast::resolver {
namespace {

constexpr int kTries = 3;

std::string failure_text(int status) {
  switch (status) {
    case ARES_ETIMEOUT:
      return "no DNS server answered";
    // c-ares 1.18 reports all four as the first.
    case ARES_ECONNREFUSED:
    case ARES_ESERVFAIL:
    case ARES_EREFUSED:
    case ARES_ENOTIMP:
      return "no DNS server could be reached, or each one refused or failed the question";
    default:
      return cat("DNS failed: ", ares_strerror(status));
  }
}

Answer answer_of(int status, const ares_addrinfo* info) {
  if (status == ARES_ENOTFOUND || status == ARES_ENODATA || status == ARES_EBADNAME) return {};
  if (status != ARES_SUCCESS || info == nullptr) return {.failure = failure_text(status)};
  Answer answer;
  int ttl = INT32_MAX;
  for (const ares_addrinfo_node* node = info->nodes; node != nullptr; node = node->ai_next) {
    if (const auto endpoint = Endpoint::from_sockaddr(node->ai_addr)) {
      answer.addresses.push_back(endpoint->address);
      ttl = std::min(ttl, node->ai_ttl);
    }
  }
  for (const ares_addrinfo_cname* link = info->cnames; link != nullptr; link = link->next) {
    ttl = std::min(ttl, link->ttl);
  }
  answer.ttl = std::chrono::seconds(std::max(ttl, 0));
  return answer;
}

std::string full_name_of(const ares_addrinfo* info) {
  if (info == nullptr) return {};
  const char* name = info->cnames != nullptr ? info->cnames->alias : info->name;
  return name == nullptr ? std::string() : to_lower(name);
}

}  // namespace

Channel::Channel(io::Loop& loop, Duration first_timeout)
    : loop_(loop), timer_(loop, [this] { process(ARES_SOCKET_BAD, ARES_SOCKET_BAD); }) {
  static const int library_status = ares_library_init(ARES_LIB_INIT_ALL);
  std::string dns_only = "b";
  ares_options options{};
  options.timeout = static_cast<int>(first_timeout / 1ms);
  options.tries = kTries;
  options.lookups = dns_only.data();
  options.sock_state_cb = &on_socket;
  options.sock_state_cb_data = this;
  init_status_ = library_status != ARES_SUCCESS
                     ? library_status
                     : ares_init_options(&channel_, &options,
                                         ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS |
                                             ARES_OPT_SOCK_STATE_CB);
}

Channel::~Channel() {
  for (Callback& callback : questions_) callback = nullptr;
  if (init_status_ == ARES_SUCCESS) ares_destroy(channel_);
}

void Channel::ask(const std::string& host, Family family, Callback callback) {
  if (init_status_ != ARES_SUCCESS) return callback({.failure = failure_text(init_status_)}, {});
  ares_addrinfo_hints hints{};
  hints.ai_flags = ARES_AI_NOSORT;
  hints.ai_family = family == Family::kV4 ? AF_INET : AF_INET6;
  questions_.push_back(std::move(callback));
  ares_getaddrinfo(channel_, host.c_str(), nullptr, &hints, &on_result, &questions_.back());
  rearm();
}

void Channel::on_result(void* question, int status, int /*timeouts*/, ares_addrinfo* info) {
  const std::unique_ptr<ares_addrinfo, void (*)(ares_addrinfo*)> owned(info, &ares_freeaddrinfo);
  const Callback& callback = *static_cast<Callback*>(question);
  if (callback) callback(answer_of(status, info), full_name_of(info));
}

// c-ares says that it has lost interest before it closes the socket, so the watcher goes in time.
void Channel::on_socket(void* self, ares_socket_t fd, int readable, int writable) {
  auto* channel = static_cast<Channel*>(self);
  if (readable == 0 && writable == 0) {
    channel->polls_.erase(fd);
    return;
  }
  const auto on_ready = [channel, fd](bool can_read, bool can_write) {
    channel->process(can_read ? fd : ARES_SOCKET_BAD, can_write ? fd : ARES_SOCKET_BAD);
  };
  io::Poll& poll = channel->polls_.try_emplace(fd, channel->loop_, fd, on_ready).first->second;
  poll.watch(readable != 0, writable != 0);
}

void Channel::process(ares_socket_t readable, ares_socket_t writable) {
  ares_process_fd(channel_, readable, writable);
  rearm();
}

void Channel::rearm() {
  timeval wait{};
  if (ares_timeout(channel_, nullptr, &wait) == nullptr) return timer_.stop();
  // 1.18 rounds down to whole milliseconds, and would be called before anything is due.
  timer_.start(std::chrono::seconds(wait.tv_sec) + Duration(wait.tv_usec) + 1ms);
}

}  // namespace holdfast::resolver
