#include "agent/link/session.h"

#include <algorithm>

#include "agent/wire/request_size.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

constexpr int kMostTries = 5;
constexpr int kMostBulkTries = 3;
// The sign-in ahead may be on a path that has died.
constexpr Duration kLongestSignInTurn = 2s;
// A TCP master resets the connection, without a word, on a message past 100 MiB.
constexpr size_t kLargestTcpRequest = size_t{95} << 20U;
constexpr BackoffOptions kSignInPace{250ms, 30s, 0.5};
constexpr Duration kSignInQuietPeriod = 30s;

size_t largest_request(wire::Transport transport) {
  // A WebSocket master hangs up on a message of 4 MiB. The rest is room for the seal.
  if (transport == wire::Transport::kWs) return (size_t{4} << 20U) - 8192;
  return transport == wire::Transport::kTcp ? kLargestTcpRequest : size_t{1} << 30U;
}

api::RequestError too_much_for_master() {
  return {
      api::RequestError::Kind::kTooLarge,
      "this master takes no request of over 50 MiB, and no list or map of over a million items"};
}

Fault key_fault(const Error& error) {
  return {error.code == ENOTSUP ? Reason::kUnsupportedAlgorithm : Reason::kKeyFileError,
          error.message};
}

tl::unexpected<api::RequestError> request_error(api::RequestError::Kind kind, std::string message) {
  return tl::unexpected(api::RequestError{kind, std::move(message)});
}

Lane lane_for(const api::Request& request, size_t bytes) {
  if (bytes > RequestPool::kBulkBytes) return Lane::kBulk;
  return request.ahead ? Lane::kAhead : Lane::kUsual;
}

}  // namespace

Session::Session(Context& context, RequestPool& pool, Callbacks callbacks)
    : context_(context),
      pool_(pool),
      callbacks_(std::move(callbacks)),
      pace_(kSignInPace),
      pause_(context.loop, [this] {
        loading_ =
            context_.keys.load_identity([this](const auto& identity) { send_sign_in(identity); });
      }) {}

void Session::sign_in(bool new_key) {
  if (std::exchange(signing_in_, true)) return;
  const Plan plan = callbacks_.plan_sign_in(credentials_ ? pause_to_sign_in_again() : 0s, new_key);
  sign_in_timeout_ = plan.timeout;
  pause_.start(plan.pause);
}

Duration Session::pause_to_sign_in_again() {
  if (mono_now() - signed_in_at_ > kSignInQuietPeriod) pace_.reset();
  // The first after a quiet period goes at once: a job is waiting on it.
  const bool first = pace_.failures() == 0;
  const Duration paced = pace_.next(context_.random);
  return (first ? 0s : paced) + context_.random.between(0s, context_.timing.reauth_spread);
}

void Session::send_sign_in(const KeyStore::IdentityResult& identity) {
  const auto trust = identity ? context_.keys.load_trust() : pass_on(identity);
  if (!trust) return callbacks_.on_failed(key_fault(trust.error()));
  const std::string endpoint = pool_.peer().describe();
  std::erase_if(context_.sign_ins, [](const Context::SignInFlight& other) {
    return other.exchange.expired() || mono_now() - other.sent > kLongestSignInTurn;
  });
  if (std::ranges::count(context_.sign_ins, endpoint, &Context::SignInFlight::endpoint) != 0) {
    return pause_.start(20ms);
  }
  const auto sign_in = std::make_shared<wire::SignIn>(
      *identity, trust->pinned, context_.autosign_grains ? context_.autosign_grains() : Value());
  sign_in_exchange_ = std::make_shared<Exchange>(
      Exchange{.make_envelope = [sign_in] { return wire::pack(sign_in->request()); },
               .done =
                   [this, sign_in, identity = *identity](const Exchange::Outcome& outcome) {
                     finish_sign_in(*sign_in, identity, outcome);
                   },
               .timeout = sign_in_timeout_,
               .urgent = true});
  context_.sign_ins.push_back({endpoint, mono_now(), sign_in_exchange_});
  ++sign_ins_sent_;
  pool_.submit(sign_in_exchange_);
}

void Session::finish_sign_in(const wire::SignIn& sign_in, const wire::Identity& identity,
                             const Exchange::Outcome& outcome) {
  sign_in_exchange_.reset();
  if (!outcome) {
    const api::RequestError& error = outcome.error();
    const Reason reason = error.kind == api::RequestError::Kind::kTimedOut  ? Reason::kSignInTimeout
                          : error.kind == api::RequestError::Kind::kRefused ? Reason::kSignInFailed
                                                                            : Reason::kClosed;
    return callbacks_.on_failed({reason, cat("signing in: ", error.message)});
  }
  // Asked again: another master may have been pinned since the request went out.
  const auto trust = context_.keys.load_trust();
  if (!trust) return callbacks_.on_failed(key_fault(trust.error()));
  auto credentials = sign_in.check(*outcome, *trust);
  if (!credentials) return callbacks_.on_failed(credentials.error());

  context_.keys.pin(*credentials, *trust);
  identity_ = identity;
  credentials_ = std::move(*credentials);
  generation_ = sign_ins_sent_;
  signed_in_at_ = mono_now();
  signing_in_ = false;
  for (auto& [id, call] : calls_) {
    if (std::exchange(call.held, false)) pool_.submit(call.exchange);
  }
  callbacks_.on_signed_in();
}

tl::expected<Session::RequestId, api::RequestError> Session::request(
    api::Request request, bool urgent, std::function<void(api::Reply)> done) {
  using Kind = api::RequestError::Kind;
  if (!request.load.is_map()) return request_error(Kind::kRefused, "the load is no map");
  const wire::Shape size = wire::shape_of(request.load);
  const size_t largest = largest_request(pool_.peer().transport);
  if (size.bytes > largest) {
    return request_error(Kind::kTooLarge, cat("it has ", size.bytes,
                                              " bytes, and this transport carries ", largest));
  }
  if (!urgent && (pool_.full() || calls_.size() >= RequestPool::kMostWaiting)) {
    return request_error(Kind::kQueueFull, cat(RequestPool::kMostWaiting, " requests are waiting"));
  }
  const bool oversize = !wire::fits_every_master(size) && limits_ != Limits::kLenient;
  if (oversize && limits_ == Limits::kStrict) return tl::unexpected(too_much_for_master());
  const RequestId id = add_call(std::move(request), size.bytes, urgent, std::move(done));
  calls_.at(id).oversize = oversize;
  if (!oversize) {
    pool_.submit(calls_.at(id).exchange);
  } else if (limits_ == Limits::kUnknown) {
    try_limits();
  }
  return id;
}

// What a master does with too large a request cannot be told from a fault of the network: on TCP it
// hangs up. But one too many items, which is a megabyte, gets a plain "bad load" on any transport.
void Session::try_limits() {
  limits_ = Limits::kAsking;
  api::Request trial{.load = Value::map({{"cmd", "_mine_get"}})};
  // A list of that many nils, which would take forty times its size unpacked.
  static_assert(wire::kStrictMasterItems + 1 == 0x0F4241);
  std::string padding("\xDD\x00\x0F\x42\x41", 5);
  padding.append(wire::kStrictMasterItems + 1, '\xC0');
  trial.load.set("padding", wire::unpack_in_place(std::move(padding)).value_or(Value()));
  const auto done = [this, generation = generation_](const api::Reply& reply) {
    if (reply) {
      limits_ = Limits::kLenient;
      return settle_oversize(std::nullopt);
    }
    if (reply.error().kind == api::RequestError::Kind::kTooLarge) return confirm_limits(generation);
    limits_ = Limits::kUnknown;
    settle_oversize(reply.error());
  };
  Call& call = calls_.at(add_call(std::move(trial), wire::kStrictMasterItems, false, done));
  call.trial = true;
  pool_.submit(call.exchange);
}

// An old key gets "bad load" too, so the same key must be taken without the padding.
void Session::confirm_limits(uint64_t generation) {
  const auto done = [this, generation](const api::Reply& reply) {
    if (reply && generation != generation_) return try_limits();
    limits_ = reply ? Limits::kStrict : Limits::kUnknown;
    settle_oversize(reply ? too_much_for_master() : reply.error());
  };
  const RequestId id = add_call({.load = Value::map({{"cmd", "_mine_get"}})}, 0, false, done);
  pool_.submit(calls_.at(id).exchange);
}

void Session::settle_oversize(const std::optional<api::RequestError>& error) {
  // By id, because a callback may add calls or cancel them.
  std::vector<RequestId> waiting;
  for (auto& [id, call] : calls_) {
    if (std::exchange(call.oversize, false)) waiting.push_back(id);
  }
  for (const RequestId id : waiting) {
    if (!calls_.contains(id)) continue;
    error ? finish(id, tl::unexpected(*error)) : pool_.submit(calls_.at(id).exchange);
  }
}

Session::RequestId Session::add_call(api::Request request, size_t bytes, bool urgent,
                                     std::function<void(api::Reply)> done) {
  const RequestId id = ++last_id_;
  Call& call = calls_[id];
  call.exchange = std::make_shared<Exchange>(
      Exchange{.make_envelope = [this, &call] { return envelope_of(call); },
               .done = [this, id](Exchange::Outcome outcome) { replied(id, std::move(outcome)); },
               .timeout = request.timeout,
               .lane = lane_for(request, bytes),
               .urgent = urgent});
  call.request = std::move(request);
  call.done = std::move(done);
  return id;
}

Source Session::envelope_of(Call& call) {
  ++call.tries;
  call.generation = generation_;
  if (call.request.clear) return wire::pack_lazily(wire::clear_request(call.request.load));
  HOLDFAST_CHECK(identity_ && credentials_);
  auto sealed = wire::seal_request(call.request.load, *identity_, credentials_->session, wall_now(),
                                   context_.key_options.sign_returns);
  call.nonce = std::move(sealed.nonce);
  call.session_key = credentials_->session;
  return std::move(sealed.envelope);
}

void Session::replied(RequestId id, Exchange::Outcome outcome) {
  Call& call = calls_.at(id);
  if (!outcome) return finish(id, pass_on(outcome));
  if (call.request.clear) return finish(id, wire::pack(*outcome));
  if (call.trial && outcome->text() == "bad load") {
    return finish(id, tl::unexpected(too_much_for_master()));
  }

  HOLDFAST_CHECK(identity_ && credentials_ && call.session_key);
  auto opened = wire::open_reply(std::move(*outcome), call.nonce, *identity_, *call.session_key,
                                 credentials_->master_key);
  if (opened) {
    callbacks_.on_answer();
    return finish(id, std::move(*opened));
  }
  // To a caller it is as a full queue: nothing was done, so it may wait and ask again.
  if (opened.error().deferred) {
    log::debug("A request is put off: ", opened.error().detail);
    return finish(id, request_error(api::RequestError::Kind::kQueueFull, opened.error().detail));
  }
  const bool bulk = call.exchange->lane == Lane::kBulk;
  if (!opened.error().retry || call.tries >= (bulk ? kMostBulkTries : kMostTries)) {
    return finish(id, request_error(api::RequestError::Kind::kRefused, opened.error().detail));
  }
  // Where workers disagree on the key, sign-ins and tries in strict turns may each meet the other.
  const bool try_next_worker = !bulk && call.tries % 2 == 0;
  if (call.generation < generation_ || try_next_worker) return pool_.submit(call.exchange);
  call.held = true;
  sign_in();
}

void Session::finish(RequestId id, api::Reply reply) {
  const auto done = std::move(calls_.at(id).done);
  calls_.erase(id);
  done(std::move(reply));
}

void Session::close(const Fault& fault) {
  pause_.stop();
  loading_.reset();
  sign_in_exchange_.reset();
  signing_in_ = true;
  while (!calls_.empty()) {
    finish(calls_.begin()->first,
           request_error(api::RequestError::Kind::kInterrupted, fault.detail));
  }
}

}  // namespace holdfast::link
