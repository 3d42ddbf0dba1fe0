#include "agent/daemon/job_layer.h"

#include <vector>

#include "agent/daemon/job_options.h"
#include "agent/daemon/python_options.h"
#include "agent/daemon/spool_options.h"
#include "agent/jobs/dispatcher.h"
#include "agent/masters/presence.h"
#include "agent/python/engines.h"
#include "agent/python/workers.h"
#include "agent/spool/spool.h"
#include "base/log.h"
#include "base/version.h"

namespace holdfast {
namespace {

spool::Event as_spool_event(python::OutgoingEvent outgoing) {
  Value& load = outgoing.load;
  spool::Event event{.tag = std::string(load.take("tag").text()),
                     .data = load.take("data"),
                     .to = {std::move(outgoing.group), std::move(outgoing.master)},
                     .jid = std::move(outgoing.jid)};
  if (load["events"].is_nil()) load.take("events");
  event.fields = std::move(load);
  return event;
}

}  // namespace

// It outlasts the other parts, to say goodbye.
struct JobLayer::Voice {
  Voice(io::Loop& loop, const config::Config& config, api::Masters& masters,
        masters::Presence::Options options)
      : sender(loop, masters, config.id()),
        presence(loop, masters, sender, std::move(options),
                 std::hash<std::string>()(masters::new_uid())) {}

  masters::Sender sender;
  masters::Presence presence;
};

struct JobLayer::Parts {
  Parts(io::Loop& loop, const config::Config& config, api::Masters& masters,
        masters::Sender& sender, const std::string& log_level)
      : spool(loop, masters, spool_options(config)),
        groups(loop, masters, minion_options(config)),
        workers(loop, masters, groups, python_options(config, log_level), worker_callbacks()),
        dispatcher(loop, masters, sender, spool, groups, workers, job_options(config)),
        engines(loop,
                {.added_engines_file = config.paths().state_dir / "engines",
                 .stop_timeout = config.duration("worker.stop_timeout")},
                {.start_host =
                     [this](auto callbacks) {
                       return workers.start_python("engines", std::move(callbacks));
                     },
                 .start_message = [this] { return workers.first_message(); }}) {
    subscriptions.push_back(masters.on_connect([this](const api::ConnectEvent& event) {
      workers.connected(event.master);
      groups.tell(event.group, [&event](minion::State& state, MonoTime now) {
        state.handle_connected(event.master, now, event.crowded);
      });
      dispatcher.connected(event);
    }));
    subscriptions.push_back(masters.on_room([this](const api::RoomEvent& event) {
      groups.tell(event.group, [](minion::State& state, MonoTime now) { state.handle_room(now); });
    }));
    subscriptions.push_back(masters.on_disconnect([this](const api::DisconnectEvent& event) {
      workers.disconnected(event.master);
      groups.tell(event.group, [&event](minion::State& state, MonoTime now) {
        state.handle_disconnected(event.master, now);
      });
    }));
    subscriptions.push_back(masters.on_publish([this](const api::Publish& publish) {
      if (publish.load.find(masters::kAnswerKey) == nullptr) dispatcher.published(publish);
    }));
    workers.start();
  }

  python::Workers::Callbacks worker_callbacks() {
    return {
        .on_snapshot = [this](const auto& snapshot) { engines.take_snapshot(snapshot); },
        .on_leave = [this](auto request) { dispatcher.executor().ask_leave(std::move(request)); },
        .on_result =
            [this](const auto& uid, Value content) {
              dispatcher.executor().take_result(uid, std::move(content));
            },
        .on_event = [this](auto event) { spool.send_event(as_spool_event(std::move(event))); },
    };
  }

  spool::Spool spool;
  minion::Groups groups;
  python::Workers workers;
  jobs::Dispatcher dispatcher;
  python::Engines engines;
  std::vector<api::Handle> subscriptions;
};

JobLayer::JobLayer(io::Loop& loop, const config::Config& config, api::Masters& masters,
                   Reports reports, std::string log_level)
    : log_level_(std::move(log_level)) {
  const auto complete_since = [this] {
    const int64_t since = parts_ ? parts_->spool.status().complete_since : 0;
    return since != 0 ? Value(since) : Value();
  };
  voice_ = std::make_unique<Voice>(
      loop, config, masters,
      masters::Presence::Options{.version = std::string(version()),
                                 .interval = config.duration("spool.present_interval"),
                                 .complete_since = complete_since,
                                 .condition = std::move(reports.condition)});
  parts_ = std::make_unique<Parts>(loop, config, masters, voice_->sender, log_level_);
  parts_->dispatcher.executor().set_reporter(std::move(reports.ask));
}

JobLayer::~JobLayer() = default;

void JobLayer::reconfigure(const config::Config& config) {
  if (!parts_) return;
  voice_->presence.set_interval(config.duration("spool.present_interval"));
  voice_->presence.look_soon();
  parts_->spool.reconfigure(spool_options(config));
  parts_->groups.reconfigure(minion_options(config));
  parts_->engines.set_stop_timeout(config.duration("worker.stop_timeout"));
  parts_->workers.reconfigure(python_options(config, log_level_));
  parts_->dispatcher.reconfigure(job_options(config));
}

void JobLayer::on_at_work(std::function<void(bool)> callback) {
  parts_->dispatcher.executor().at_work().on_change(std::move(callback));
}

void JobLayer::on_local_work(std::function<void(std::optional<WallTime>)> callback) {
  parts_->dispatcher.executor().on_local_work(std::move(callback));
}

void JobLayer::stop() {
  if (!parts_) return;
  parts_->dispatcher.executor().stop();
  last_commit_ = parts_->spool.close();
  parts_.reset();
}

void JobLayer::say_goodbye(std::string_view reason, std::function<void()> done) {
  voice_->presence.say_goodbye(reason, std::move(done));
}

void JobLayer::wait_for_disk(Duration limit) {
  if (!last_commit_ || last_commit_(limit)) return;
  log::warning(
      "the spool's disk is slow: stopping without its last commit, which the next start "
      "makes up for");
}

Value JobLayer::status() const {
  if (!parts_) return Value::map();
  Value running = parts_->engines.status();
  return Value::map({{"jobs", parts_->dispatcher.status()},
                     {"spool", spool::to_value(parts_->spool.status())},
                     {"workers", python::to_value(parts_->workers.status())},
                     {"engines", running.take("engines")},
                     {"beacons", running.take("beacons")}});
}

Value JobLayer::grains() const { return parts_ ? parts_->groups.grains() : Value(); }

void JobLayer::send_event(const std::string& tag, Value data) {
  voice_->presence.look_soon();
  if (parts_) parts_->spool.send_event({.tag = tag, .data = std::move(data)});
}

void JobLayer::control(std::string_view command, const Value& arguments,
                       std::function<void(Result<Value>)> reply) {
  if (!parts_) return reply(fail("the daemon is stopping"));
  if (command == "jobs.list") {
    jobs::Executor& executor = parts_->dispatcher.executor();
    return executor.look_around([&executor, reply = std::move(reply)] { reply(executor.list()); });
  }
  if (command.starts_with("engines."))
    return parts_->engines.control(command, arguments, std::move(reply));
  parts_->spool.control(command, arguments, std::move(reply));
}

}  // namespace holdfast
