#include "failover/address_race.h"

#include <gtest/gtest.h>

namespace holdfast::failover {
namespace {

IpAddress numbered(uint8_t number) { return {Family::kV4, {192, 0, 2, number}}; }

TEST(AddressRace, StartsAQuarterSecondApartOrAtOnceAfterAFailure) {
  AddressRace race({}, {});
  race.handle_addresses({numbered(1), numbered(2), numbered(3)});
  EXPECT_EQ(race.poll_attempt(MonoTime(1s)), numbered(1));
  EXPECT_EQ(race.poll_attempt(MonoTime(1249ms)), std::nullopt);
  EXPECT_EQ(race.poll_attempt(MonoTime(1250ms)), numbered(2));
  race.handle_failure();
  EXPECT_EQ(race.poll_attempt(MonoTime(1251ms)), numbered(3));
  race.handle_failure();
  EXPECT_FALSE(race.lost());
  race.handle_failure();
  EXPECT_TRUE(race.lost());
}

TEST(AddressRace, TheFavouriteGoesFirstTheShunnedLastAndNoneTwice) {
  AddressRace race(numbered(3), numbered(1));
  race.handle_addresses({numbered(1), numbered(2), numbered(3)});
  EXPECT_EQ(race.poll_attempt(MonoTime(1s)), numbered(3));
  race.handle_addresses({numbered(1), numbered(3), numbered(4)});
  EXPECT_EQ(race.poll_attempt(MonoTime(2s)), numbered(4));
  EXPECT_EQ(race.poll_attempt(MonoTime(3s)), numbered(1));
  EXPECT_EQ(race.next_deadline(), kNever);
}

TEST(AddressRace, TriesALimitedNumberHoweverManyAnswersCome) {
  AddressRace race({}, {});
  size_t attempts = 0;
  for (uint8_t first = 0; first < 200; first += 20) {
    std::vector<IpAddress> answer;
    for (uint8_t number = first; number < first + 20; ++number) answer.push_back(numbered(number));
    race.handle_addresses(answer);
    for (; race.poll_attempt(MonoTime(1s)); ++attempts) race.handle_failure();
  }
  EXPECT_EQ(attempts, AddressRace::kMostAttempts);
  EXPECT_TRUE(race.lost());
}

}  // namespace
}  // namespace holdfast::failover
