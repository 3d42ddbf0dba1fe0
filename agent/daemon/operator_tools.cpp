#include "agent/daemon/operator_tools.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <tuple>
#include <utility>

#include "agent/operator/hooks/hooks.h"
#include "agent/operator/monitor/condition.h"
#include "agent/operator/monitor/master_clock.h"
#include "agent/operator/monitor/metrics.h"
#include "agent/operator/monitor/notifier.h"
#include "agent/operator/monitor/recorder.h"
#include "agent/operator/monitor/status.h"
#include "base/clock.h"
#include "base/io/watchers.h"
#include "base/log.h"
#include "base/log_queue.h"
#include "base/version.h"

namespace holdfast {
namespace {

// The masters tell us only of connects and disconnects, so the reason for having none is sampled.
constexpr Duration kFirstLook = 250ms;
constexpr Duration kSlowestLook = 5s;
constexpr Duration kListenRetry = 10s;
constexpr Duration kStopAllowance = 1s;
constexpr Duration kRoundTripLimit = 20s;

hooks::HookOptions hook_options(const config::Config& config) {
  return {.directory = config.paths().config_dir / "holdfast.d",
          .minion_id = config.id(),
          .timeout = config.duration("hooks.timeout")};
}

monitor::MetricsOptions metrics_options(const config::Config& config) {
  return {.file = config.path("metrics.file"), .interval = config.duration("metrics.interval")};
}

}  // namespace

class OperatorTools::Parts {
 public:
  Parts(io::Loop& loop, const config::Config& config, api::Masters& masters, Reload reload,
        SendEvent send_event)
      : masters_(masters),
        reload_(std::move(reload)),
        send_event_(std::move(send_event)),
        id_(config.id()),
        profile_(config.text("link.profile")),
        socket_path_(control::control_socket_path(config.paths().run_dir)),
        control_(loop),
        hooks_(loop, masters, hook_options(config)),
        recorder_(loop, masters, monitor::history_path(config.paths().state_dir)),
        metrics_(loop, [this] { return status(); }),
        notifier_(loop),
        look_(loop, [this] { look(); }),
        listen_retry_(loop, [this] { listen(); }),
        stop_check_(loop, [this] { finish_stopping(); }),
        hangup_(loop, SIGHUP, [this] { std::ignore = this->reload(); }),
        user_1_(loop, SIGUSR1, [this] { log_state("SIGUSR1"); }),
        user_2_(loop, SIGUSR2, [this] { log_state("SIGUSR2"); }),
        on_connect_(masters.on_connect([this](const api::ConnectEvent&) { look_soon(); })),
        on_disconnect_(masters.on_disconnect([this](const api::DisconnectEvent& event) {
          if (monitor::is_fault(event.reason)) ++disconnects_[event.master];
          look_soon();
        })),
        on_drops_(masters.on_drops([this](const api::DropsEvent&) { look_soon(); })),
        on_publish_(masters.on_publish([this](const api::Publish& publish) {
          // A re-delivered job keeps the id that it was first given.
          if (publish.load.find("holdfast") != nullptr) return;
          clocks_[publish.master].handle_jid(publish.load["jid"].text(), time_since_boot());
        })) {
    metrics_.configure(metrics_options(config));
    using Reply = const control::ControlReply&;
    control_.add_command("status", [this](const Value&, Reply reply) { reply(status()); });
    control_.add_command("history", [this](const Value&, Reply reply) { reply(history()); });
    control_.add_command("reload", [this](const Value&, Reply reply) { reply(this->reload()); });
    control_.add_command("round_trip", [this](const Value&, Reply reply) { round_trip(reply); });
  }

  control::ControlServer& control() { return control_; }
  void add_status(std::function<Value()> sections) { sections_.push_back(std::move(sections)); }

  void report_refusal(const std::string& errors, std::string at) {
    refusal_ = errors;
    refused_at_ = std::move(at);
    const std::vector<std::string_view> lines = split(errors, "\n");
    send_event_(cat("holdfast/minion/", id_, "/config_refused"),
                Value::map({{"id", id_},
                            {"at", refused_at_},
                            {"errors", Value::List(lines.begin(), lines.end())}}));
  }

  void start() {
    listen();
    look();
    monitor::Notifier::ready();
  }

  void reconfigure(const config::Config& config) {
    profile_ = config.text("link.profile");
    hooks_.reconfigure(hook_options(config));
    metrics_.configure(metrics_options(config));
    look_soon();
  }

  void stop(std::function<void()> done) {
    stopping_ = true;
    on_stopped_ = std::move(done);
    stop_deadline_ = mono_now() + kStopAllowance;
    monitor::Notifier::stopping();
    recorder_.stop();
    metrics_.stop();
    stop_check_.start(0s);
  }

  [[nodiscard]] Value status() const {
    const std::vector<api::MasterStatus> masters = masters_.status();
    Value rows = monitor::to_value(masters);
    for (Value& row : *rows.as_list()) {
      const auto count = disconnects_.find(row["name"].text());
      row.set("disconnects", count == disconnects_.end() ? 0 : count->second);
      const auto clock = clocks_.find(row["name"].text());
      const auto offset = clock == clocks_.end()
                              ? std::nullopt
                              : clock->second.offset(wall_now(), time_since_boot());
      row.set("clock_offset_seconds", offset ? monitor::rounded_seconds(*offset) : Value());
    }
    const Value refusal = refusal_.empty() ? Value() : refusal_;
    Value status = Value::map(
        {{"id", id_},
         {"version", version()},
         {"pid", getpid()},
         {"uptime_seconds", monitor::rounded_seconds(mono_now() - started_)},
         {"connected", std::ranges::any_of(masters, monitor::is_connected)},
         {"dropping_publishes", std::ranges::any_of(masters, monitor::is_dropping)},
         {"link_profile", profile_},
         {"masters", rows},
         {"config", Value::map({{"ok", refusal.is_nil()},
                                {"problem", refusal},
                                {"refused_at", refusal.is_nil() ? Value() : refused_at_}})},
         {"log", Value::map({{"dropped_lines", log::dropped_lines()}})},
         {"hooks", hooks_.status()}});
    for (const auto& sections : sections_) {
      const Value more = sections();
      for (const auto& [name, section] : more.entries()) status.set(name.text(), section);
    }
    return status;
  }

  [[nodiscard]] Value history() {
    recorder_.observe(masters_.status());
    return recorder_.report();
  }

  [[nodiscard]] Value condition() const {
    Value condition = monitor::condition_of(status());
    condition.set("last_run", last_run_);
    return condition;
  }

 private:
  void listen() {
    const auto listening = control_.listen(socket_path_);
    if (listening) return;
    if (!std::exchange(listen_failed_, true)) {
      log::error("commands such as `holdfast status` will not work for now: ",
                 listening.error().message);
    }
    listen_retry_.start(kListenRetry);
  }

  void look_soon() {
    look_pause_ = kFirstLook;
    look_.start(0s);
    metrics_.refresh();
  }

  void look() {
    if (stopping_) return;
    const std::vector<api::MasterStatus> masters = masters_.status();
    recorder_.observe(masters);
    const std::string_view fault = split(refusal_, "\n").front();
    notifier_.set_status(
        cat(monitor::status_line(masters),
            fault.empty() ? "" : "; on the last good config, as the files are refused: ",
            printable(fault, 500)));
    if (monitor::every_group_is_connected(masters) && !masters.empty()) return;
    look_.start(look_pause_);
    look_pause_ = std::min(2 * look_pause_, kSlowestLook);
  }

  // As warnings, which the default level shows.
  void log_state(std::string_view signal) const {
    constexpr size_t kLongestPart = 4000;
    log::warning("Got ", signal, ": ", monitor::status_line(masters_.status()));
    const Value state = status();
    for (const auto& [name, part] : state.entries()) {
      for (const Value& row : name.text() == "masters" ? part.items() : Value::List{part}) {
        log::warning("State of ", name.text(), ": ", row.describe(kLongestPart));
      }
    }
  }

  Result<Value> reload() {
    if (stopping_) return fail("the daemon is stopping");
    monitor::Notifier::reloading();
    const auto warnings = reload_();
    monitor::Notifier::ready();
    look_soon();
    refusal_.clear();
    if (!warnings) {
      report_refusal(warnings.error().message, "reload");
      for (const std::string_view line : split(refusal_, "\n")) log::error(line);
      log::error("the new config is refused; the old one stays");
      return fail(refusal_, "\nthe new config is refused; the old one stays");
    }
    for (const std::string& warning : *warnings) log::warning(warning);
    log::info("the config is reloaded");
    return Value::map({{"warnings", Value::List(warnings->begin(), warnings->end())}});
  }

  // Proves the whole way: the session key, and a worker of the first master that is connected.
  void round_trip(const control::ControlReply& reply) {
    const std::vector<api::MasterStatus> masters = masters_.status();
    const auto master = std::ranges::find_if(masters, monitor::is_connected);
    if (master == masters.end()) {
      const bool explained = !masters.empty() && !masters.front().detail.empty();
      return reply(
          fail(monitor::status_line(masters), explained ? ": " + masters.front().detail : ""));
    }
    api::Request probe{.master = master->name,
                       .load = Value::map({{"cmd", "_mine_get"}}),
                       .timeout = kRoundTripLimit};
    const auto on_reply = [reply, name = master->name,
                           sent = mono_now()](const api::Reply& answer) {
      if (!answer) return reply(fail(name, ": ", answer.error().message));
      reply(Value::map({{"master", name}, {"seconds", to_seconds(mono_now() - sent)}}));
    };
    masters_.request(std::move(probe), on_reply).detach();
  }

  void finish_stopping() {
    const bool done = hooks_.idle() && recorder_.idle() && metrics_.idle();
    if (!done && mono_now() < stop_deadline_) return stop_check_.start(5ms);
    if (!hooks_.idle()) log::warning("stopping without waiting any longer for the hooks");
    hooks_.abandon();
    std::exchange(on_stopped_, nullptr)();
  }

  api::Masters& masters_;
  Reload reload_;
  SendEvent send_event_;
  std::string id_;
  std::string profile_;
  std::string socket_path_;
  MonoTime started_ = mono_now();
  std::vector<std::function<Value()>> sections_;
  std::map<std::string, uint64_t, std::less<>> disconnects_;
  std::map<std::string, monitor::MasterClock, std::less<>> clocks_;
  std::string refusal_;
  std::string refused_at_;  // "start" or "reload"
  Duration look_pause_ = kFirstLook;
  bool listen_failed_ = false;
  bool stopping_ = false;
  MonoTime stop_deadline_;
  std::function<void()> on_stopped_;

  control::ControlServer control_;
  hooks::Hooks hooks_;
  monitor::Recorder recorder_;
  Value last_run_ = monitor::end_of_last_run(recorder_.report());
  monitor::MetricsFile metrics_;
  monitor::Notifier notifier_;
  io::Timer look_;
  io::Timer listen_retry_;
  io::Timer stop_check_;
  io::Signal hangup_;
  io::Signal user_1_;
  io::Signal user_2_;
  api::Handle on_connect_;
  api::Handle on_disconnect_;
  api::Handle on_drops_;
  api::Handle on_publish_;
};

OperatorTools::OperatorTools(io::Loop& loop, const config::Config& config, api::Masters& masters,
                             Reload reload, SendEvent send_event)
    : parts_(std::make_unique<Parts>(loop, config, masters, std::move(reload),
                                     std::move(send_event))) {}

OperatorTools::~OperatorTools() = default;

void OperatorTools::add_command(std::string name, control::ControlHandler handler) {
  parts_->control().add_command(std::move(name), std::move(handler));
}

void OperatorTools::add_status(std::function<Value()> sections) {
  parts_->add_status(std::move(sections));
}

void OperatorTools::report_refused_start(const std::string& errors) {
  parts_->report_refusal(errors, "start");
}

Value OperatorTools::status() const { return parts_->status(); }

Value OperatorTools::history() { return parts_->history(); }

Value OperatorTools::condition() const { return parts_->condition(); }

void OperatorTools::start() { parts_->start(); }

void OperatorTools::reconfigure(const config::Config& config) { parts_->reconfigure(config); }

void OperatorTools::stop(std::function<void()> done) { parts_->stop(std::move(done)); }

}  // namespace holdfast
