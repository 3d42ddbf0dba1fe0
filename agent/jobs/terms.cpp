#include "agent/jobs/terms.h"

#include <algorithm>
#include <cmath>

#include "agent/jobs/job.h"

namespace holdfast::jobs {
namespace {

// Far past any date, and small enough for sums of a few.
constexpr double kMostSeconds = 1e12;

std::optional<Duration> time_from(const Value& seconds) {
  const std::optional<double> number = seconds.as_double();
  if (!number || !(std::abs(*number) < kMostSeconds)) return std::nullopt;
  return from_seconds(*number);
}

std::optional<Lifetime> lifetime_from(const Value& times, const BootTime& now) {
  const std::optional<Duration> sent = time_from(times["now"]);
  const std::optional<Duration> deadline = time_from(times["deadline"]);
  if (!sent || !deadline) return std::nullopt;
  return Lifetime{*sent, *deadline, {now.boot, now.uptime + (*deadline - *sent)}};
}

bool lists(const Value& minions, std::string_view id) {
  return std::ranges::any_of(minions.items(),
                             [id](const Value& each) { return each.text() == id; });
}

Value take_mark(Value& load) {
  Value* metadata = load.find("metadata");
  if (metadata == nullptr || metadata->find("holdfast_delivery") == nullptr) return {};
  Value mark = metadata->take("holdfast_delivery");
  if (metadata->entries().empty()) load.take("metadata");
  return mark;
}

}  // namespace

Value Terms::to_value() const {
  Value value = Value::map({{"published_us", published.count()}});
  if (!lifetime) return value;
  value.set("sent_us", lifetime->sent.count());
  value.set("deadline_us", lifetime->deadline.count());
  value.set("boot_id", lifetime->end.boot);
  value.set("end_us", lifetime->end.uptime.count());
  return value;
}

std::optional<Terms> Terms::from_value(const Value& value) {
  if (value.as_map() == nullptr) return std::nullopt;
  const auto time = [&value](const char* key) { return Duration(value[key].as_int().value_or(0)); };
  Terms terms{time("published_us")};
  if (value.find("end_us") != nullptr) {
    terms.lifetime = {time("sent_us"),
                      time("deadline_us"),
                      {std::string(value["boot_id"].text()), time("end_us")}};
  }
  return terms;
}

std::optional<Verdict> verdict_in(const Value& load, std::string_view minion_id) {
  const Value* said = load.find("holdfast_verdict");
  if (said == nullptr) return std::nullopt;
  const std::string_view jid = (*said)["jid"].text();
  return Verdict{std::string(jid), (*said)["may_start"].truthy(),
                 is_safe_jid(jid) && lists((*said)["minions"], minion_id)};
}

Delivery take_delivery(Value& load, std::string_view minion_id, const BootTime& now) {
  const Value mark = take_mark(load);
  if (load["holdfast"].as_map() != nullptr) {
    const Value original = load.take("holdfast");
    for (const char* key : {"tgt", "tgt_type", "delimiter"}) {
      if (!original[key].is_nil()) load.set(key, original[key]);
    }
    // One that does not say how old it is may be older than the ledger.
    const Terms terms{time_from(original["published"]).value_or(0s), lifetime_from(original, now)};
    return {.terms = terms,
            .again = true,
            .deadline = terms.lifetime ? std::nullopt : time_from(original["deadline"])};
  }
  const std::optional<Lifetime> lifetime = lifetime_from(mark, now);
  if (!lifetime) return {};
  Delivery delivery{.terms = Terms{time_from(mark["published"]).value_or(lifetime->sent), lifetime},
                    .wants_ack = mark["ack"].truthy()};
  for (const auto& [jid, minions] : mark["after"].entries()) {
    if (minions.is_nil() || lists(minions, minion_id)) delivery.after.emplace_back(jid.text());
  }
  delivery.behind =
      lists(mark["behind"], minion_id) || delivery.after.size() > Delivery::kMostAfter;
  return delivery;
}

}  // namespace holdfast::jobs
