// Every message between the daemon and Salt's Python. holdfast_worker/protocol.py has the same
// structs, and its test holds the two together. Each travels as MessagePack in a frame.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/fields.h"
#include "base/value.h"

namespace holdfast::python::protocol {

// Of the messages to and from the processes that the daemon starts, which end with it.
inline constexpr int kLinkVersion = 4;
// Of jobs.sock. A job speaks to whichever daemon runs by the time it asks.
inline constexpr int kSocketVersion = 1;

// ---- The first message to every process.

// The one that a group is connected to, or was last.
struct Master {
  std::string name;
  std::string ip;
  int port = 0;
  std::string transport;
  HOLDFAST_FIELDS(Master, name, ip, port, transport)

  bool operator==(const Master&) const = default;
};

struct Start {
  int version = kLinkVersion;
  std::string daemon_version;
  std::string config_dir;
  std::string minion_id;
  Value options;              // Those of Salt's that the configuration sets.
  bool own_grains = false;    // The grains among them are from holdfast.toml.
  bool ignore_files = false;  // The config's files are not what is in force.
  std::string log_level;      // Empty: as Salt's options say.
  std::string state_dir;
  std::string results_dir;
  std::string request_socket;
  double idle_seconds = 0;
  std::vector<std::string> native_functions;
  Value timeouts = Value::map();  // Seconds by pattern of functions. The first that matches counts.
  double outage_seconds = 0;      // How long a job's requests wait while no master is connected.
  std::string group_name;
  std::vector<std::string> masters;  // Of this group, as configured.
  bool first_group = true;           // Schedules, beacons and engines belong to it.
  std::optional<Master> master;
  Value pillar = Value::map();  // The one in force, or until there is one its last known guards.
  bool has_pillar = false;      // A server has fetched one since the daemon started.
  Value snapshot;               // The last `memory` of each; nil at first.
  Value timetable;
  bool reload = false;   // The configuration has changed since that snapshot.
  double wanted_at = 0;  // When the daemon began to wait for a server, in seconds since the boot.
  HOLDFAST_FIELDS(Start, version, daemon_version, config_dir, minion_id, options, own_grains,
                  ignore_files, log_level, state_dir, results_dir, request_socket, idle_seconds,
                  native_functions, timeouts, outage_seconds, group_name, masters, first_group,
                  master, pillar, has_pillar, snapshot, timetable, reload, wanted_at)
};

// From every process, each second in which it waits for something other than work.
struct Busy {
  std::string what;       // "the grain disks.disks"
  bool progress = false;  // It is not at the same step as a second ago.
  HOLDFAST_FIELDS(Busy, what, progress)
};

// ---- To the server. Each Numbered request is answered by a Done.

struct Run {
  std::string key;
  std::string attempt;
  std::string master;
  Value load;
  bool may_wait = false;  // If it is a state run, it waits for the one in progress.
  HOLDFAST_FIELDS(Run, key, attempt, master, load, may_wait)
};
struct Match {
  Value load;
  HOLDFAST_FIELDS(Match, load)
};
// From the local bus.
struct Event {
  std::string tag;
  Value data;
  HOLDFAST_FIELDS(Event, tag, data)
};
struct Refresh {
  std::optional<Master> master;
  HOLDFAST_FIELDS(Refresh, master)
};
// The daemon has fetched one itself.
struct NewPillar {
  HOLDFAST_FIELDS(NewPillar)
};
struct NewAddress {
  Master master;
  HOLDFAST_FIELDS(NewAddress, master)
};
struct RunStartupStates {
  std::string master;
  HOLDFAST_FIELDS(RunStartupStates, master)
};
// A job was parked.
struct Wake {
  HOLDFAST_FIELDS(Wake)
};
struct Retire {
  HOLDFAST_FIELDS(Retire)
};
using Request =
    std::variant<Run, Match, Event, Refresh, NewPillar, NewAddress, RunStartupStates, Wake, Retire>;

struct Numbered {
  int64_t id = 0;
  bool connected = false;  // A pillar that it calls for can be fetched now.
  Request request;
  HOLDFAST_FIELDS(Numbered, id, connected, request)
};

// ---- From the server.

// Where and how Salt's clients expect the local event bus: at paths, or at ports of `host`.
struct Bus {
  bool length_prefix = false;
  std::string pub_path;
  std::string pull_path;
  std::string host;
  uint16_t pub_port = 0;
  uint16_t pull_port = 0;
  std::string token;
  HOLDFAST_FIELDS(Bus, length_prefix, pub_path, pull_path, host, pub_port, pull_port, token)
};
// Once, before anything slow.
struct Salt {
  std::string version;
  std::string warning;
  Bus bus;
  HOLDFAST_FIELDS(Salt, version, warning, bus)
};

// An engine or a beacon. It restarts when its fingerprint changes.
struct Definition {
  std::string source;  // "config", "pillar" or "added".
  Value options;
  Value fingerprint;
  HOLDFAST_FIELDS(Definition, source, options, fingerprint)
};
using Definitions = std::map<std::string, Definition>;
// At its start and after whatever can change it, ahead of that request's Done.
struct Snapshot {
  bool has_pillar = false;
  Value grains;
  std::vector<std::string> inexact_grains;
  std::vector<std::string> environment;
  Value verdicts;
  bool native_matching = false;
  Definitions beacons;
  Definitions config_engines;
  std::optional<Definitions> pillar_engines;  // None if the pillar failed to render.
  bool startup_states = false;
  std::string state_queue_dir;
  Value memory;  // For the next server. It holds parts of pillar, so is never written to disk.
  HOLDFAST_FIELDS(Snapshot, has_pillar, grains, inexact_grains, environment, verdicts,
                  native_matching, beacons, config_engines, pillar_engines, startup_states,
                  state_queue_dir, memory)
};
// When the schedule has moved on.
struct Timetable {
  Value memory;
  std::optional<double> due;  // Unix seconds.
  bool has_jobs = false;      // A change of the clock could make one due.
  HOLDFAST_FIELDS(Timetable, memory, due, has_jobs)
};
// When it is ready for requests, then every second. From the host of engines, for each order.
struct Alive {
  HOLDFAST_FIELDS(Alive)
};

enum class Fetch : uint8_t { kNone, kFetched, kFailed, kPostponed };
constexpr auto words_of(Fetch /*any*/) {
  return std::to_array<std::string_view>({"none", "fetched", "failed", "postponed"});
}
struct Done {
  int64_t id = 0;
  std::optional<std::string> error;
  pid_t pid = 0;         // Of a Run.
  bool matched = false;  // Of a Match.
  Fetch pillar = Fetch::kNone;
  std::string reason;  // Why that failed.
  HOLDFAST_FIELDS(Done, id, error, pid, matched, pillar, reason)
};
// Last. Requests that are not done were not begun, or can be repeated on the next server.
struct Leaving {
  bool outdated = false;  // Salt has been upgraded under it.
  HOLDFAST_FIELDS(Leaving, outdated)
};
using FromServer = std::variant<Salt, Snapshot, Timetable, Alive, Done, Leaving>;

// ---- From the process that calls the function of `master_type: func`.

struct MasterNames {
  std::vector<std::string> masters;
  HOLDFAST_FIELDS(MasterNames, masters)
};

// ---- To and from the host of engines and beacons. `kind` is "engine" or "beacon".

struct StartChild {
  std::string kind;
  std::string name;
  Value options;
  Start start;
  HOLDFAST_FIELDS(StartChild, kind, name, options, start)
};
struct StopChild {
  std::string kind;
  std::string name;
  HOLDFAST_FIELDS(StopChild, kind, name)
};
struct StopTimeout {
  double seconds = 0;
  HOLDFAST_FIELDS(StopTimeout, seconds)
};

enum class Step : uint8_t {
  kForked,
  kReady,    // Its code is loaded and about to run.
  kChanged,  // The file of that code is no longer what it was. Also after it has ended.
  kOverdue,  // It has not stopped in time, and is killed.
  kEnded,
};
constexpr auto words_of(Step /*any*/) {
  return std::to_array<std::string_view>({"forked", "ready", "changed", "overdue", "ended"});
}
struct ChildNews {
  std::string kind;
  std::string name;
  Step step = Step::kForked;
  pid_t pid = 0;    // When forked.
  std::string how;  // When ended.
  HOLDFAST_FIELDS(ChildNews, kind, name, step, pid, how)
};
using FromHost = std::variant<ChildNews, Alive>;

// ---- On jobs.sock. A connection carries one Ask. An Outcome follows, and if that has no error,
// one more frame with the reply.

enum class Errand : uint8_t {
  kRequest,      // The load is for the master, and the reply is the master's.
  kEvent,        // A `_minion_event` load.
  kResult,       // An UnstoredResult.
  kLeave,        // A LeaveWanted; the reply is a Leave.
  kPillar,       // A PillarOffer; the reply is a PillarVerdict.
  kKeysRemoved,  // A job has deleted the minion's key.
  kAhead,        // As kRequest, for what a job may never need: see api::Request::ahead.
};
constexpr auto words_of(Errand /*any*/) {
  return std::to_array<std::string_view>(
      {"request", "event", "result", "leave", "pillar", "keys_removed", "ahead"});
}
struct Ask {
  int version = kSocketVersion;
  Errand kind = Errand::kRequest;
  std::string group;                  // The name of its first master.
  std::optional<std::string> master;  // The one that asked for the job.
  Value jid;
  bool any_group = false;
  double timeout = 0;
  double try_timeout = 0;
  Value load;
  HOLDFAST_FIELDS(Ask, version, kind, group, master, jid, any_group, timeout, try_timeout, load)
};
struct Outcome {
  std::string error;
  bool timed_out = false;
  bool cut_off = false;  // It timed out, and for some of that time no master at all was connected.
  HOLDFAST_FIELDS(Outcome, error, timed_out, cut_off)
};

// What would have been in a result file, had the disk taken it.
struct UnstoredResult {
  std::string uid;
  Value content;
  HOLDFAST_FIELDS(UnstoredResult, uid, content)
};

struct LeaveWanted {
  std::string key;
  std::string attempt;
  pid_t pid = 0;
  HOLDFAST_FIELDS(LeaveWanted, key, attempt, pid)
};
enum class Leave : uint8_t {
  kGiven,
  kWithheld,  // The ledger may have the attempt as started, so it must leave word that it was not.
  kLater,     // Another process will run the job.
  kNever,     // The job has ended.
};
constexpr auto words_of(Leave /*any*/) {
  return std::to_array<std::string_view>({"given", "withheld", "later", "never"});
}

struct PillarOffer {
  std::string group;
  pid_t pid = 0;  // Of the server.
  Value pillar;   // Nil asks for the one in force.
  HOLDFAST_FIELDS(PillarOffer, group, pid, pillar)
};
enum class Use : uint8_t { kYours, kOther, kAgain };
constexpr auto words_of(Use /*any*/) {
  return std::to_array<std::string_view>({"yours", "other", "again"});
}
struct PillarVerdict {
  Use verdict = Use::kOther;
  Value pillar;  // The other.
  HOLDFAST_FIELDS(PillarVerdict, verdict, pillar)
};

}  // namespace holdfast::python::protocol
