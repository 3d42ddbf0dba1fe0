// For unit tests: masters whose state a test sets, and whose requests it answers by hand.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "agent/api/masters.h"

namespace holdfast::masters {

class FakeMasters : public api::Masters {
 public:
  struct Asked {
    api::Request request;
    std::function<void(api::Reply)> answer;
    bool cancelled = false;
  };

  explicit FakeMasters(std::vector<api::GroupNames> groups) : groups_(std::move(groups)) {
    for (const api::GroupNames& group : groups_) {
      for (const std::string& name : group.masters) {
        status_.push_back({.group = group.name, .name = name, .address = Endpoint{.port = 4506}});
      }
    }
  }

  void set_state(const std::string& name, api::MasterState state) {
    for (api::MasterStatus& master : status_) {
      if (master.name == name) master.state = state;
    }
  }
  void connect(const api::ConnectEvent& event) { connected_.fire(event); }
  void disconnect(const api::DisconnectEvent& event) { disconnected_.fire(event); }
  void publish(const api::Publish& publish) { published_.fire(publish); }
  void set_probe_interval(Duration interval) {
    for (api::MasterStatus& master : status_) master.probe_interval = interval;
  }
  [[nodiscard]] Duration trail_interval() const { return trail_interval_; }
  [[nodiscard]] const std::deque<Asked>& asked() const { return asked_; }

  api::Handle request(api::Request request, std::function<void(api::Reply)> on_reply) override {
    asked_.push_back({std::move(request), std::move(on_reply)});
    return api::Handle([asked = &asked_.back()] { asked->cancelled = true; });
  }
  api::Handle hold(const std::string& /*master*/) override { return {}; }
  Result<std::string> sign(std::string_view /*message*/) override { return fail("no key"); }
  void sign_in_again() override {}
  void keep_trail(const std::string& /*master*/, Duration interval) override {
    trail_interval_ = interval;
  }
  [[nodiscard]] std::vector<api::GroupNames> groups() const override { return groups_; }
  [[nodiscard]] std::vector<api::MasterStatus> status() const override { return status_; }

 private:
  std::vector<api::GroupNames> groups_;
  std::vector<api::MasterStatus> status_;
  std::deque<Asked> asked_;
  Duration trail_interval_{};
};

}  // namespace holdfast::masters
