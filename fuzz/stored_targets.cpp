// What holdfast reads back from its own files and processes, after any damage.
#include <fstream>

#include "agent/config/snapshot.h"
#include "agent/python/codec.h"
#include "agent/python/frames.h"
#include "agent/python/protocol.h"
#include "agent/spool/missed_jobs.h"
#include "agent/spool/test_spool.h"
#include "agent/trial/store.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/testing.h"
#include "fuzz/targets.h"

namespace holdfast::fuzz {
namespace {

// No fuzzer finds a checksum, so the input also goes through the fields of a whole snapshot.
void check_snapshot(std::string_view input) {
  std::ignore = config::Snapshot::decode(input);
  const std::string head(input.substr(0, input.size() / 2));
  const std::string tail(input.substr(head.size()));
  const config::Snapshot snapshot{
      .directory = head, .id = tail, .files = {{head, tail}}, .matches = {{tail, {head, tail}}}};
  HOLDFAST_CHECK(config::Snapshot::decode(snapshot.encode()).value() == snapshot);
}

void fuzz_stores(std::string_view input) {
  static const TemporaryDirectory kDirectory;
  for (const char* name : {"trials", "ledger-missed"}) {
    std::ofstream(kDirectory / name, std::ios::binary) << input;
  }
  const auto trials = trial::read_trials(kDirectory.path());
  HOLDFAST_CHECK(trials || trials.error().code == EBADMSG || trials.error().code == ENOTSUP);
  const spool::MissedJobs missed(kDirectory.path());
  for (const spool::JobKey& key : missed.keys()) {
    HOLDFAST_CHECK(spool::JobKey::parse(key.text()) == key);
  }
  check_snapshot(input);
}

std::string stored_trial() {
  const TemporaryDirectory directory;
  HOLDFAST_CHECK(trial::write_trials(directory.path(), {{.id = "a", .timeout = 1min}}));
  return read_file(directory / "trials", 4096).value();
}

template <typename Message>
void check_message(const Value& value) {
  Result<Message> message = python::decode<Message>(value);
  if (message) HOLDFAST_CHECK(python::decode<Message>(python::encode(std::move(*message))));
}

void fuzz_worker(std::string_view input) {
  python::FrameSplitter frames;
  frames.feed(input);
  while (const auto body = frames.next().value_or(std::nullopt)) {
    const Value value = wire::unpack(*body).value_or(Value());
    check_message<python::protocol::Ask>(value);
    check_message<python::protocol::FromServer>(value);
    check_message<python::protocol::FromHost>(value);
    check_message<python::protocol::PillarOffer>(value);
  }
}

template <typename Message>
std::string framed(Message message) {
  return python::frame(wire::pack(python::encode(std::move(message))));
}

}  // namespace

std::vector<Target> stored_targets() {
  namespace protocol = python::protocol;
  std::string missed = cat("holdfast missed jobs 1\n",
                           spool::key_of(spool::published("20260102030405060708")).text(), '\n');
  missed.resize(128);
  return {
      {"stores",
       fuzz_stores,
       {missed, config::Snapshot{.id = "web01", .files = {{"minion", "master: a"}}}.encode(),
        stored_trial()}},
      {"worker",
       fuzz_worker,
       {framed(protocol::Ask{.load = Value::map({{"cmd", "_file_list"}})}),
        framed(protocol::Snapshot{}) + framed(protocol::Timetable{}), framed(protocol::Done{}),
        framed(protocol::ChildNews{}), framed(protocol::PillarOffer{})}},
  };
}

}  // namespace holdfast::fuzz
