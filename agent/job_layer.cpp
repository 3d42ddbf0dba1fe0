#include "agent/job_layer.h"

#include <vector>

#include "agent/job_options.h"
#include "agent/jobs/dispatcher.h"
#include "agent/spool/spool.h"
#include "agent/spool_options.h"
#include "agent/supervisor/residents.h"
#include "agent/supervisor/workers.h"
#include "agent/supervisor_options.h"

namespace holdfast {
namespace {

spool::Event as_spool_event(supervisor::Outgoing outgoing) {
  Value& load = outgoing.load;
  spool::Event event{.tag = std::string(load.take("tag").text()),
                     .data = load.take("data"),
                     .to = {std::move(outgoing.group), std::move(outgoing.master)},
                     .jid = std::move(outgoing.jid)};
  for (const char* key : {"events", "pretag", "grains"}) {
    if (!load[key].is_nil()) event.fields.set(key, load.take(key));
  }
  return event;
}

}  // namespace

struct JobLayer::Parts {
  Parts(io::Loop& loop, const config::Config& config, api::Masters& masters,
        const std::string& log_level)
      : spool(loop, masters, spool_options(config)),
        dispatcher(loop, masters, spool, python(), job_options(config)),
        workers(loop, masters, supervisor_options(config, log_level), worker_callbacks()),
        residents(loop,
                  {.added_engines_file = config.paths().state_dir / "engines",
                   .stop_timeout = config.duration("worker.stop_timeout")},
                  {.start_host =
                       [this](auto callbacks) {
                         return workers.start_python("residents", std::move(callbacks));
                       },
                   .start_message = [this] { return workers.first_message(); }}) {
    subscriptions.push_back(masters.on_connect([this](const api::ConnectEvent& event) {
      dispatcher.connected(event, workers.connected(event.master));
    }));
    subscriptions.push_back(masters.on_disconnect([this](const api::DisconnectEvent& event) {
      workers.disconnected(event.master);
      dispatcher.disconnected(event);
    }));
    subscriptions.push_back(
        masters.on_publish([this](const api::Publish& publish) { dispatcher.published(publish); }));
    workers.start();
  }

  jobs::Python python() {
    return {
        .run = [this](auto job, auto done) { workers.run(std::move(job), std::move(done)); },
        .match = [this](const auto& group, auto load,
                        auto done) { workers.match(group, std::move(load), std::move(done)); },
        .refresh = [this](const std::string& group) { workers.refresh(group); },
        .withdraw_unsent = [this] { return workers.withdraw_unsent(); },
    };
  }

  supervisor::Workers::Callbacks worker_callbacks() {
    return {
        .on_refresh_begun = [this](const auto& group) { dispatcher.group(group).refresh_begun(); },
        .on_snapshot =
            [this](const auto& group, const auto& snapshot) {
              dispatcher.group(group).take_snapshot(snapshot);
              if (workers.is_first(group)) residents.take_snapshot(snapshot);
            },
        .on_failure = [this](const auto& group,
                             const auto& reason) { dispatcher.group(group).python_failed(reason); },
        .on_resumed = [this](const auto& key,
                             pid_t pid) { dispatcher.executor().resumed(key, pid); },
        .on_result =
            [this](const auto& uid, Value content) {
              dispatcher.executor().take_result(uid, std::move(content));
            },
        .on_event = [this](auto event) { spool.send_event(as_spool_event(std::move(event))); },
    };
  }

  spool::Spool spool;
  jobs::Dispatcher dispatcher;
  supervisor::Workers workers;
  supervisor::Residents residents;
  std::vector<api::Handle> subscriptions;
};

JobLayer::JobLayer(io::Loop& loop, const config::Config& config, api::Masters& masters,
                   std::string log_level)
    : log_level_(std::move(log_level)) {
  parts_ = std::make_unique<Parts>(loop, config, masters, log_level_);
}

JobLayer::~JobLayer() { stop(); }

void JobLayer::reconfigure(const config::Config& config) {
  if (!parts_) return;
  parts_->spool.reconfigure(spool_options(config));
  parts_->dispatcher.reconfigure(job_options(config));
  parts_->residents.set_stop_timeout(config.duration("worker.stop_timeout"));
  parts_->workers.reconfigure(supervisor_options(config, log_level_));
}

void JobLayer::stop() {
  if (parts_) parts_->dispatcher.executor().stop();
  parts_.reset();
}

Value JobLayer::status() const {
  if (!parts_) return Value::map();
  Value residents = parts_->residents.status();
  return Value::map({{"jobs", parts_->dispatcher.status()},
                     {"spool", spool::to_value(parts_->spool.status())},
                     {"workers", supervisor::to_value(parts_->workers.status())},
                     {"engines", residents.take("engines")},
                     {"beacons", residents.take("beacons")}});
}

Value JobLayer::grains() const { return parts_ ? parts_->dispatcher.first_grains() : Value(); }

void JobLayer::control(std::string_view command, const Value& arguments,
                       std::function<void(Result<Value>)> reply) {
  if (!parts_) return reply(fail("the daemon is stopping"));
  if (command.starts_with("engines."))
    return parts_->residents.control(command, arguments, std::move(reply));
  parts_->spool.control(command, arguments, std::move(reply));
}

}  // namespace holdfast
