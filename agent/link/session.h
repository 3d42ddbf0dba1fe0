// Being signed in to one master: the sign-in itself, sealed requests, and signing in again when
// either key turns out to be old. Only one sign-in is ever in flight.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "agent/link/request_pool.h"
#include "agent/wire/messages.h"

namespace holdfast::link {

class Session {
 public:
  struct Plan {
    Duration pause{};
    Duration timeout{};
  };
  // None of these, and no request's callback, may destroy the session.
  struct Callbacks {
    // A sign-in is due in `pause`. `new_key` is as for sign_in().
    std::function<Plan(Duration pause, bool new_key)> plan_sign_in;
    std::function<void()> on_signed_in;
    std::function<void(const Fault&)> on_failed;
    // A sealed reply was opened, so one of the master's workers runs.
    std::function<void()> on_answer;
  };
  using RequestId = uint64_t;

  Session(Context& context, RequestPool& pool, Callbacks callbacks);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // The first time at once; after that no faster than a back-off allows. `new_key` says that the
  // key which all minions share has changed.
  void sign_in(bool new_key = false);
  // These two are there once signed in.
  [[nodiscard]] const wire::Credentials* credentials() const {
    return credentials_ ? &*credentials_ : nullptr;
  }
  [[nodiscard]] const wire::Identity* identity() const { return identity_ ? &*identity_ : nullptr; }
  // How many sign-ins have been sent, and which of them gave the keys in use.
  [[nodiscard]] uint64_t sign_ins_sent() const { return sign_ins_sent_; }
  [[nodiscard]] uint64_t generation() const { return generation_; }

  // A sealed one only once signed in. An error means that `done` will not be called.
  [[nodiscard]] tl::expected<RequestId, api::RequestError> request(
      api::Request request, bool urgent, std::function<void(api::Reply)> done);
  void cancel(RequestId id) { calls_.erase(id); }
  [[nodiscard]] bool idle() const { return calls_.empty(); }
  // Fails every request.
  void close(const Fault& fault);

 private:
  struct Call {
    api::Request request;
    std::function<void(api::Reply)> done;
    std::shared_ptr<Exchange> exchange;
    std::string nonce;
    std::optional<wire::SealKey> session_key;  // a sign-in may replace it before the reply comes
    uint64_t generation = 0;
    int tries = 0;
    bool held = false;      // until the next sign-in
    bool oversize = false;  // until it is known whether the master takes such requests
    bool trial = false;     // asks just that
  };

  [[nodiscard]] Duration pause_to_sign_in_again();
  void send_sign_in(const KeyStore::IdentityResult& identity);
  void finish_sign_in(const wire::SignIn& sign_in, const wire::Identity& identity,
                      const Exchange::Outcome& outcome);
  RequestId add_call(api::Request request, size_t bytes, bool urgent,
                     std::function<void(api::Reply)> done);
  void try_limits();
  void confirm_limits(uint64_t generation);
  void settle_oversize(const std::optional<api::RequestError>& error);
  [[nodiscard]] Source envelope_of(Call& call);
  void replied(RequestId id, Exchange::Outcome outcome);
  void finish(RequestId id, api::Reply reply);

  Context& context_;
  RequestPool& pool_;
  Callbacks callbacks_;
  std::optional<wire::Identity> identity_;
  std::optional<wire::Credentials> credentials_;

  bool signing_in_ = false;
  uint64_t sign_ins_sent_ = 0;
  uint64_t generation_ = 0;
  MonoTime signed_in_at_{};
  Backoff pace_;
  io::Timer pause_;
  Duration sign_in_timeout_{};
  api::Handle loading_;
  std::shared_ptr<Exchange> sign_in_exchange_;

  std::map<RequestId, Call> calls_;
  RequestId last_id_ = 0;
  // Whether the master has the limits of wire/request_size.h.
  enum class Limits { kUnknown, kAsking, kStrict, kLenient } limits_ = Limits::kUnknown;
};

}  // namespace holdfast::link
