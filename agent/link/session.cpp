#include "agent/link/session.h"

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

constexpr int kMostTries = 3;
// A TCP master resets the connection, without a word, on a message past 100 MiB.
constexpr size_t kLargestTcpRequest = size_t{95} << 20U;
constexpr BackoffOptions kSignInPace{250ms, 30s, 0.5};
constexpr Duration kSignInQuietPeriod = 30s;

size_t largest_request(wire::Transport transport) {
  // A WebSocket master hangs up on a message of 4 MiB. The rest is room for the seal.
  if (transport == wire::Transport::kWs) return (size_t{4} << 20U) - 8192;
  return transport == wire::Transport::kTcp ? kLargestTcpRequest : size_t{1} << 30U;
}

// Close to its size as MessagePack.
size_t weight_of(const Value& value) {
  size_t weight = 3 + value.text().size();
  for (const Value& item : value.items()) weight += weight_of(item);
  for (const auto& [key, item] : value.entries()) weight += weight_of(key) + weight_of(item);
  return weight;
}

tl::unexpected<api::RequestError> request_error(api::RequestError::Kind kind, std::string message) {
  return tl::unexpected(api::RequestError{kind, std::move(message)});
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

void Session::sign_in() {
  if (std::exchange(signing_in_, true)) return;
  if (!credentials_) return pause_.start(0s);
  if (mono_now() - signed_in_at_ > kSignInQuietPeriod) pace_.reset();
  // The first after a quiet period goes at once: a job is waiting on it.
  const bool first = pace_.failures() == 0;
  const Duration paced = pace_.next(context_.random);
  pause_.start((first ? 0s : paced) + context_.random.between(0s, context_.timing.reauth_spread));
}

void Session::send_sign_in(const KeyStore::IdentityResult& identity) {
  const auto trust = identity ? context_.keys.load_trust() : pass_on(identity);
  if (!trust) return callbacks_.on_failed({Reason::kKeyFileError, trust.error().message});
  const auto sign_in = std::make_shared<wire::SignIn>(
      *identity, trust->pinned, context_.autosign_grains ? context_.autosign_grains() : Value());
  sign_in_exchange_ = std::make_shared<Exchange>(Exchange{
      .make_envelope = [sign_in] { return sign_in->request(); },
      .done =
          [this, sign_in, identity = *identity](const Exchange::Outcome& outcome) {
            finish_sign_in(*sign_in, identity, outcome);
          },
      .timeout = context_.timing.sign_in_timeout.value_or(context_.random.between(30s, 60s)),
      .urgent = true});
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
  // Read again: another master may have been pinned since the request went out.
  const auto trust = context_.keys.load_trust();
  if (!trust) return callbacks_.on_failed({Reason::kKeyFileError, trust.error().message});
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
  if (request.load.as_map() == nullptr) return request_error(Kind::kRefused, "the load is no map");
  const size_t largest = largest_request(pool_.peer().transport);
  size_t weight = weight_of(request.load);
  // A number can take three times its weight.
  if (weight > largest / 3) weight = wire::pack(request.load).size();
  if (weight > largest) {
    return request_error(Kind::kTooLarge, cat("it has about ", weight,
                                              " bytes, and this transport carries ", largest));
  }
  if (!urgent && (pool_.full() || calls_.size() >= RequestPool::kMostWaiting)) {
    return request_error(Kind::kQueueFull, cat(RequestPool::kMostWaiting, " requests are waiting"));
  }
  const RequestId id = ++last_id_;
  Call& call = calls_[id];
  call.exchange = std::make_shared<Exchange>(
      Exchange{.make_envelope = [this, &call] { return envelope_of(call); },
               .done = [this, id](Exchange::Outcome outcome) { replied(id, std::move(outcome)); },
               .timeout = request.timeout,
               .bulk = weight > RequestPool::kBulkBytes,
               .urgent = urgent});
  call.request = std::move(request);
  call.done = std::move(done);
  pool_.submit(call.exchange);
  return id;
}

Value Session::envelope_of(Call& call) {
  HOLDFAST_CHECK(identity_ && credentials_);
  ++call.tries;
  call.generation = generation_;
  if (call.request.clear) return wire::clear_request(call.request.load);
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

  HOLDFAST_CHECK(identity_ && credentials_ && call.session_key);
  auto opened = wire::open_reply(*outcome, call.nonce, *identity_, *call.session_key,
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
  if (!opened.error().retry || call.tries >= kMostTries) {
    return finish(id, request_error(api::RequestError::Kind::kRefused, opened.error().detail));
  }
  if (call.generation < generation_) return pool_.submit(call.exchange);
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
