// The link against scripted masters, from the dial to the last byte of a drain.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "agent/link/link.h"
#include "agent/link/scripted_master.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/testing.h"

namespace holdfast::link {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class WholeConnection : public testing::TestWithParam<wire::Transport> {
 protected:
  WholeConnection() {
    (void)std::signal(SIGPIPE, SIG_IGN);
    EXPECT_TRUE(log::configure({.stderr_level = log::Level::kQuiet}));
    const wire::PrivateKey& key = ScriptedKeys::minion_key();
    EXPECT_TRUE(replace_file(directory / "minion.pem", key.pem(), 0600));
    EXPECT_TRUE(replace_file(directory / "minion.pub", key.public_key().pem(), 0600));
    options.groups = {{"group", {spec_a}}};
    options.sockets.transport = GetParam();
    options.keys = {.minion_id = "web1", .pki_dir = directory.path()};
    // Probes run all the time, but no limit is one that a starved machine could reach.
    options.timing.health = {.interval = 20ms, .shortest_timeout = 10min};
    options.timing.workers = {.interval = 1h, .timeout = 10min};
    options.timing.sign_in_timeout = 10min;
    options.timing.group.redial = {10ms, 10ms};
  }

  void start_link() {
    link = std::make_unique<Link>(loop, options, Link::Callbacks{});
    link->on_connect([this](const api::ConnectEvent& event) {
          changes.push_back(cat('+', event.master, ' ', name_of(event.reason)));
        })
        .detach();
    link->on_disconnect([this](const api::DisconnectEvent& event) {
          changes.push_back(cat('-', event.master, ' ', name_of(event.reason)));
          last_detail = event.detail;
        })
        .detach();
    link->on_publish([this](const api::Publish& publish) {
          jobs.push_back(cat(publish.master, ' ', publish.load["jid"].text()));
        })
        .detach();
  }

  [[nodiscard]] bool wait(const std::function<bool()>& condition) {
    return loop.run_until(condition, 120s);
  }

  [[nodiscard]] bool pass(Duration time) {
    bool over = false;
    io::Timer timer(loop, [&] { over = true; });
    timer.start(time);
    return wait([&] { return over; });
  }

  [[nodiscard]] bool connect_to(ScriptedMaster& master) {
    master.start();
    start_link();
    return wait([&] { return !changes.empty() && master.subscribers() == 1; });
  }

  void ask(const std::string& master, const std::string& echo) {
    const auto record = [this](const api::Reply& reply) {
      replies.push_back(reply ? std::string(wire::unpack(*reply).value().text())
                              : cat("failed: ", reply.error().message));
    };
    link->request({master, Value::map({{"cmd", "echo"}, {"echo", echo}}), 10min}, record).detach();
  }

  static Value job(int serial, size_t padding = 0) {
    return Value::map(
        {{"jid", cat(serial)}, {"serial", serial}, {"arg", std::string(padding, 'x')}});
  }

  io::Loop loop;
  TemporaryDirectory directory;
  ScriptedMaster a{loop, GetParam()};
  ScriptedMaster b{loop, GetParam()};
  const MasterSpec spec_a{"a", "127.0.0.1", a.port()};
  const MasterSpec spec_b{"b", "127.0.0.1", b.port()};
  Options options;
  std::vector<std::string> changes;
  std::string last_detail;
  std::vector<std::string> jobs;
  std::vector<std::string> replies;
  std::unique_ptr<Link> link;
};

TEST_P(WholeConnection, SignsInTakesEachPublishOnceAndClosesEverything) {
  ASSERT_TRUE(connect_to(a));
  for (const Value& load : {job(1), job(2, 300'000), job(1), job(3)}) a.publish(load);
  ASSERT_TRUE(wait([&] { return jobs.size() >= 3; }));
  EXPECT_THAT(jobs, ElementsAre("a 1", "a 2", "a 3"));
  EXPECT_EQ(a.sign_ins, 1);

  link->shut_down();
  EXPECT_THAT(changes, ElementsAre("+a startup", "-a shutdown"));
  EXPECT_TRUE(wait([&] { return a.connections() == 0; }));
}

TEST_P(WholeConnection, ADroppedPublishIsReportedUntilOneIsTaken) {
  ASSERT_TRUE(connect_to(a));
  std::vector<bool> dropping;
  const api::Handle listening = link->on_drops(
      [&](const api::DropsEvent& event) { dropping.push_back(event.drops.has_value()); });
  a.publish("no job");
  ASSERT_TRUE(wait([&] { return !dropping.empty(); }));
  EXPECT_EQ(link->status().front().reason, Reason::kPublishesDropped);
  a.publish(job(1));
  ASSERT_TRUE(wait([&] { return dropping.size() >= 2; }));
  EXPECT_THAT(dropping, ElementsAre(true, false));
  EXPECT_EQ(link->status().front().reason, Reason::kStartup);
}

TEST_P(WholeConnection, MoreRequestsThanConnectionsEachGetTheirOwnReply) {
  ASSERT_TRUE(connect_to(a));
  std::vector<std::string> asked{std::string(200'000, 'x'), std::string(100'000, 'y')};
  for (int i = 0; i < 20; ++i) asked.push_back(cat(i));
  a.workers_busy = true;
  for (const std::string& echo : asked) ask("a", echo);
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 7; }));
  a.resume_workers();
  ASSERT_TRUE(wait([&] { return replies.size() == asked.size(); }));
  EXPECT_TRUE(std::is_permutation(replies.begin(), replies.end(), asked.begin()));
}

TEST_P(WholeConnection, QuestionsAskedAheadHoldUpNoOtherRequest) {
  ASSERT_TRUE(connect_to(a));
  a.workers_busy = true;
  int answered = 0;
  const api::Request ahead{
      .master = "a", .load = Value::map({{"cmd", "echo"}}), .timeout = 10min, .ahead = true};
  for (int i = 0; i < 100; ++i) {
    link->request(ahead, [&](const api::Reply& reply) { answered += reply ? 1 : 0; }).detach();
  }
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 16; }));
  a.workers_busy = false;
  ask("a", "result");
  ASSERT_TRUE(wait([&] { return !replies.empty(); }));
  EXPECT_THAT(replies, ElementsAre("result"));
  EXPECT_EQ(a.waiting_requests(), 16);
  EXPECT_EQ(answered, 0);
  a.resume_workers();
  EXPECT_TRUE(wait([&] { return answered == 100; }));
}

TEST_P(WholeConnection, ANewSharedKeyCostsOneSignInAndNoPublish) {
  ASSERT_TRUE(connect_to(a));
  ScriptedKeys before = a.keys;
  a.keys.rotate_shared();
  a.workers_busy = true;
  a.publish(job(1));
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 1; }));
  // As from a worker that has not heard of the new key yet.
  std::swap(a.keys, before);
  a.publish(job(2));
  std::swap(a.keys, before);
  a.publish(job(3));
  a.resume_workers();
  ASSERT_TRUE(wait([&] { return jobs.size() >= 3; }));
  EXPECT_THAT(jobs, ElementsAre("a 1", "a 2", "a 3"));
  EXPECT_EQ(a.sign_ins, 2);
  EXPECT_THAT(changes, ElementsAre("+a startup"));
}

TEST_P(WholeConnection, TwoNamesForOneMasterSignInByTurns) {
  options.groups.push_back({"other", {{"alias", "127.0.0.1", a.port()}}});
  a.workers_busy = true;
  a.start();
  const MonoTime start = mono_now();
  start_link();
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 2; }));
  // The second has gone only because the first was not answered.
  EXPECT_GE(mono_now() - start, 2s);
  a.resume_workers();
  EXPECT_TRUE(wait([&] { return changes.size() == 2; }));
}

TEST_P(WholeConnection, ARequestGetsPastWorkersThatDisagreeOnTheSessionKey) {
  options.timing.health.interval = 1h;
  ASSERT_TRUE(connect_to(a));
  a.other_keys = a.keys;
  a.other_keys->rotate_session();
  for (size_t count = 1; count <= 2; ++count) {
    ask("a", "through");
    ASSERT_TRUE(wait([&] { return replies.size() == count; }));
  }
  EXPECT_THAT(replies, ElementsAre("through", "through"));
  EXPECT_GT(a.sign_ins, 1);
}

TEST_P(WholeConnection, RequestsUnderAnOldSessionKeyAreSentAgain) {
  ASSERT_TRUE(connect_to(a));
  a.keys.rotate_session();
  ask("a", "one");
  ask("a", "two");
  ASSERT_TRUE(wait([&] { return replies.size() >= 2; }));
  EXPECT_THAT(replies, UnorderedElementsAre("one", "two"));
  EXPECT_EQ(a.sign_ins, 2);
}

TEST_P(WholeConnection, ALostConnectionFailsItsRequestsAndIsMadeAgain) {
  ASSERT_TRUE(connect_to(a));
  a.workers_busy = true;
  ask("a", "one");
  ask("a", "two");
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 2; }));
  a.close_connections();
  a.resume_workers();
  ASSERT_TRUE(wait([&] { return changes.size() >= 3 && replies.size() >= 2; }));
  EXPECT_THAT(changes, ElementsAre("+a startup", "-a closed", "+a reconnect"));
  EXPECT_THAT(replies, testing::Each(HasSubstr("failed")));
}

TEST_P(WholeConnection, AFailbackDrainsTheMasterThatItLeaves) {
  options.groups = {
      {.name = "group", .masters = {spec_a, spec_b}, .failback = true, .failback_interval = 10ms}};
  ASSERT_TRUE(connect_to(b));
  api::Handle hold = link->hold("b");
  b.workers_busy = true;
  ask("b", "before");
  ASSERT_TRUE(wait([&] { return b.waiting_requests() == 1; }));
  // This one is on its way at the very moment at which b is left.
  const api::Handle last = link->on_connect([&](const api::ConnectEvent&) { b.publish(job(1)); });

  a.start();
  ASSERT_TRUE(wait([&] { return !jobs.empty() && b.subscribers() == 0 && a.subscribers() == 1; }));
  EXPECT_THAT(changes, ElementsAre(HasSubstr("+b"), "+a failback", "-b failback"));
  EXPECT_EQ(link->status()[1].state, api::MasterState::kDraining);
  b.publish(job(2));
  a.publish(job(3));
  b.resume_workers();
  ask("b", "after");
  ASSERT_TRUE(wait([&] { return replies.size() >= 2 && jobs.size() >= 2; }));
  EXPECT_THAT(replies, UnorderedElementsAre("before", "after"));

  hold.reset();
  ASSERT_TRUE(wait([&] {
    return b.connections() == 0 && link->status()[1].state == api::MasterState::kStandby;
  }));
  EXPECT_THAT(jobs, ElementsAre("b 1", "a 3"));
}

TEST_P(WholeConnection, ALargeFleetIsProbedLessOftenUnlessTheIntervalIsSet) {
  ASSERT_TRUE(connect_to(a));
  EXPECT_EQ(link->status().front().probe_interval, 20ms);
  link->set_fleet("a", 30'000, 16);
  EXPECT_EQ(link->status().front().probe_interval,
            GetParam() == wire::Transport::kTcp ? 240ms : 40ms);
  options.timing.pace.probe_interval = false;
  link->reconfigure(options);
  EXPECT_EQ(link->status().front().probe_interval, 20ms);
}

TEST_P(WholeConnection, AMasterWithAQueueIsCrowdedUntilItHasRoom) {
  a.workers_busy = true;
  a.start();
  start_link();
  std::vector<std::string> news;
  link->on_connect([&](const api::ConnectEvent& event) {
        news.emplace_back(event.crowded ? "crowded" : "calm");
      })
      .detach();
  link->on_room([&](const api::RoomEvent& event) { news.push_back(cat("room at ", event.master)); })
      .detach();
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 1; }));
  a.resume_workers();
  a.workers_busy = true;
  ASSERT_TRUE(
      wait([&] { return a.sign_ins == 1 && a.waiting_requests() == 1 && a.subscribers() == 1; }));
  ASSERT_TRUE(pass(failover::Crowd::kShortestQueue + 1s));
  a.resume_workers();
  ASSERT_TRUE(wait([&] { return news.size() == 2; }));
  EXPECT_THAT(news, ElementsAre("crowded", "room at a"));
  EXPECT_EQ(a.sign_ins, 1);
}

TEST_P(WholeConnection, RoomComesInTheEndThoughTheCrowdGoesOn) {
  options.timing.longest_wait_for_room = 50ms;
  a.workers_busy = true;
  a.start();
  start_link();
  std::optional<std::string> detail_at_room;
  link->on_room([&](const api::RoomEvent&) { detail_at_room = link->status().front().detail; })
      .detach();
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 1; }));
  a.resume_workers();
  a.workers_busy = true;
  ASSERT_TRUE(
      wait([&] { return a.sign_ins == 1 && a.waiting_requests() == 1 && a.subscribers() == 1; }));
  ASSERT_TRUE(pass(failover::Crowd::kShortestQueue + 1s));
  a.resume_workers();
  a.workers_busy = true;
  ASSERT_TRUE(wait([&] { return detail_at_room.has_value(); }));
  EXPECT_EQ(detail_at_room, "the master is busy with other minions");
}

TEST_P(WholeConnection, ASignInIsWaitedForWhileAnEchoIsUnansweredToo) {
  options.timing.sign_in_timeout = 30ms;
  a.workers_busy = true;
  a.start();
  start_link();
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 2; }));
  ASSERT_TRUE(pass(100ms));
  EXPECT_EQ(link->status().front().reason, Reason::kSignInTimeout);
  EXPECT_EQ(link->status().front().failed_attempts, 0U);
  a.resume_workers();
  EXPECT_TRUE(wait([&] { return !changes.empty(); }));
}

TEST_P(WholeConnection, TheLinkMayEndWithAnythingInFlight) {
  ASSERT_TRUE(connect_to(a));
  a.workers_busy = true;
  ask("a", std::string(100'000, 'x'));
  a.keys.rotate_shared();
  a.publish(job(1));
  ASSERT_TRUE(wait([&] { return a.waiting_requests() == 2; }));
  link.reset();
  a.resume_workers();
  EXPECT_TRUE(wait([&] { return a.connections() == 0; }));
  EXPECT_TRUE(jobs.empty());
}

INSTANTIATE_TEST_SUITE_P(Transports, WholeConnection,
                         testing::Values(wire::Transport::kZeromq, wire::Transport::kTcp));

class WholeZeromqConnection : public WholeConnection {
 protected:
  void expect_deafness_to_be_noticed(wire::Channel channel, const std::function<void()>& talk) {
    ASSERT_TRUE(connect_to(a));
    a.deaf_on = channel;
    options.timing.health.shortest_timeout = 100ms;
    link->reconfigure(options);
    io::Timer talker(loop, [&] {
      talk();
      talker.start(5ms);
    });
    talker.start(0s);
    ASSERT_TRUE(wait([&] { return changes.size() >= 2; }));
    EXPECT_EQ(changes[1], "-a silent");
    EXPECT_GT(a.ignored_bytes, 0U);
  }
};

TEST_P(WholeZeromqConnection, HeartbeatsDoNotHideADeafPublisher) {
  expect_deafness_to_be_noticed(wire::Channel::kPublish, [&] { a.send_heartbeats(); });
  EXPECT_THAT(last_detail, testing::Not(HasSubstr("request port")));
}

TEST_P(WholeZeromqConnection, HeartbeatsAndPublishesDoNotHideADeafRequestPort) {
  int serial = 0;
  expect_deafness_to_be_noticed(wire::Channel::kRequest, [&] {
    a.send_heartbeats();
    a.publish(job(++serial));
  });
  EXPECT_THAT(last_detail, testing::Not(HasSubstr("publish port")));
}

TEST_P(WholeZeromqConnection, OnlyAMasterBehindABrokerHasItsWorkersProbedOften) {
  options.groups = {{"direct", {spec_a}}, {"brokered", {spec_b}}};
  b.broker = true;
  a.start();
  b.start();
  start_link();
  ASSERT_TRUE(wait([&] { return changes.size() >= 2; }));
  const int direct_requests = a.requests;
  a.workers_busy = b.workers_busy = true;
  options.timing.workers.timeout = 600ms;
  link->reconfigure(options);

  ASSERT_TRUE(wait([&] { return changes.size() >= 3; }));
  EXPECT_EQ(changes[2], "-b workers_stuck");
  EXPECT_THAT(last_detail, HasSubstr("broker"));
  EXPECT_EQ(a.requests, direct_requests);
}

INSTANTIATE_TEST_SUITE_P(Transports, WholeZeromqConnection,
                         testing::Values(wire::Transport::kZeromq));

}  // namespace
}  // namespace holdfast::link
