#include "agent/python/job_requests.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/masters/fake_masters.h"
#include "agent/python/codec.h"
#include "agent/wire/msgpack.h"
#include "base/io/test_peer.h"
#include "base/testing.h"

namespace holdfast::python {
namespace {

using api::MasterState;

class JobRequestsTest : public testing::Test {
 public:
  JobRequestsTest() { EXPECT_TRUE(requests.listen(path)); }

  io::TestPeer& ask(const Value::Map& changes) {
    Value request =
        encode(protocol::Ask{.group = "a1", .load = Value::map({{"cmd", "_file_list"}})});
    for (const auto& [key, value] : changes) request.set(key.text(), value);
    peers.emplace_back(loop, path).write(frame(wire::pack(request)));
    return peers.back();
  }
  std::string master_of_request(size_t number) {
    if (!loop.run_until([&] { return masters.asked().size() > number; }, 30s)) return "none";
    return masters.asked()[number].request.master;
  }
  std::string answer_to(const io::TestPeer& peer) {
    loop.run_until([&] { return !peer.received().empty(); }, 30s);
    return peer.received();
  }

  TemporaryDirectory directory;
  std::string path = directory / "run/jobs.sock";
  io::Loop loop;
  masters::FakeMasters masters{{{"a", {"a1", "a2"}}, {"b", {"b1"}}}};
  std::vector<OutgoingEvent> events;
  JobRequests requests{loop, masters, {.on_event = [this](OutgoingEvent sent) {
                         events.push_back(std::move(sent));
                       }}};
  std::list<io::TestPeer> peers;
};

TEST_F(JobRequestsTest, AnInterruptedRequestGoesToTheNextMasterAndItsReplyIsNotDecoded) {
  masters.set_state("a1", MasterState::kConnected);
  const io::TestPeer& job = ask({{"master", "a1"}});
  ASSERT_EQ(master_of_request(0), "a1");

  masters.set_state("a1", MasterState::kWaiting);
  masters.set_state("a2", MasterState::kConnected);
  masters.asked()[0].answer(
      tl::unexpected(api::RequestError{api::RequestError::Kind::kInterrupted, "closed"}));
  ASSERT_EQ(master_of_request(1), "a2");

  masters.asked()[1].answer("\xa2\xff\xfe");
  EXPECT_EQ(answer_to(job), frame(wire::pack(encode(protocol::Outcome()))) + frame("\xa2\xff\xfe"));
}

TEST_F(JobRequestsTest, AJobKeepsToTheDrainingMasterThatAskedForIt) {
  masters.set_state("a1", MasterState::kConnected);
  masters.set_state("a2", MasterState::kDraining);
  ask({{"master", "a2"}});
  EXPECT_EQ(master_of_request(0), "a2");
}

TEST_F(JobRequestsTest, AnotherGroupServesOnlyWhatNoMasterAskedFor) {
  masters.set_state("b1", MasterState::kConnected);
  EXPECT_THAT(answer_to(ask({{"master", "a1"}, {"timeout", 0.05}})),
              testing::HasSubstr("no master answered within 0.05 s: none is connected"));
  EXPECT_TRUE(masters.asked().empty());

  ask({{"any_group", true}});
  EXPECT_EQ(master_of_request(0), "b1");
}

TEST_F(JobRequestsTest, ARequestEndsWithItsJob) {
  masters.set_state("a1", MasterState::kConnected);
  ask({});
  ASSERT_EQ(master_of_request(0), "a1");
  peers.clear();
  EXPECT_TRUE(loop.run_until([&] { return masters.asked()[0].cancelled; }, 30s));
}

TEST_F(JobRequestsTest, ATimeoutSaysWhetherEveryMasterWasAway) {
  const auto outcome = [](bool cut_off) {
    const char* error = "no master answered within 0.05 s: none is connected";
    return frame(wire::pack(encode(protocol::Outcome{error, true, cut_off})));
  };
  EXPECT_EQ(answer_to(ask({{"master", "a1"}, {"timeout", 0.05}})), outcome(true));
  masters.set_state("b1", MasterState::kConnected);
  EXPECT_EQ(answer_to(ask({{"master", "a1"}, {"timeout", 0.05}})), outcome(false));
}

TEST_F(JobRequestsTest, WhatIsAskedAheadWaitsForNoTurnAndReachesTheMasterAsItIs) {
  masters.set_state("a1", MasterState::kConnected);
  const Value load = Value::map({{"cmd", "_serve_file"}, {"loc", 0}});
  for (int i = 0; i < 20; ++i) ask({{"kind", "ahead"}, {"load", load}});
  ASSERT_EQ(master_of_request(19), "a1");
  EXPECT_TRUE(masters.asked()[19].request.ahead);
  EXPECT_EQ(masters.asked()[19].request.load, load);
}

TEST_F(JobRequestsTest, ChunksTakeTurnsAndLeaveRoomForAllElse) {
  for (const char* master : {"a1", "b1"}) masters.set_state(master, MasterState::kConnected);
  const auto chunk = [this](int offset, const char* master = "a1") {
    ask({{"master", master}, {"load", Value::map({{"cmd", "_serve_file"}, {"loc", offset}})}});
    // Its answer shows that the daemon has read all before it.
    answer_to(ask({{"kind", "event"}}));
  };
  const auto sent = [this] {
    std::vector<int64_t> offsets;
    for (const auto& each : masters.asked())
      offsets.push_back(each.request.load["loc"].as_int().value_or(-1));
    return offsets;
  };
  for (const int offset : {1, 2, 3, 4, 5, 0, 0, 0}) chunk(offset);
  chunk(9, "b1");
  ask({});
  ASSERT_EQ(master_of_request(6), "a1");
  EXPECT_THAT(sent(), testing::ElementsAre(1, 2, 3, 0, 0, 9, -1));

  peers.pop_front();
  ASSERT_EQ(master_of_request(7), "a1");
  masters.asked()[3].answer("\xc0");
  masters.asked()[1].answer("\xc0");
  EXPECT_THAT(sent(), testing::ElementsAre(1, 2, 3, 0, 0, 9, -1, 4, 0, 5));
}

TEST_F(JobRequestsTest, AnEventOfAJobNamesItsGroup) {
  answer_to(ask({{"kind", "event"}, {"master", "b1"}, {"jid", "7"}}));
  answer_to(ask({{"kind", "event"}}));
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(cat(events[0].group, ' ', events[0].master, ' ', events[0].jid), "b b1 7");
  EXPECT_EQ(events[1].group, "");
}

TEST_F(JobRequestsTest, WhatCannotBeServedIsRefusedWithTheReason) {
  EXPECT_THAT(answer_to(ask({{"version", 2}})), testing::HasSubstr("protocol, not 2"));
  EXPECT_THAT(answer_to(ask({{"kind", "other"}})), testing::HasSubstr("Ask.kind is"));
  EXPECT_THAT(answer_to(ask({{"load", 1}})), testing::HasSubstr("needs a cmd"));
}

}  // namespace
}  // namespace holdfast::python
