// Runs Storage on a thread of its own. Whatever is asked while one commit is under way goes into
// the next, so a burst of jobs shares its syncs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "agent/spool/storage.h"
#include "agent/spool/types.h"
#include "base/io/loop.h"
#include "base/io/mailbox.h"

namespace holdfast::spool {

// The state of the store after a commit.
struct Figures {
  Status status;
  std::optional<Uptime> oldest;
  std::set<std::string> groups_with_unreported_drops;
};

class DiskThread {
 public:
  enum class Sync : std::uint8_t { kNeeded, kNotNeeded };
  // Runs on the thread, maybe twice (see Storage::transact), and must own all that it touches.
  using Work = std::function<void(Storage&, const Options&)>;
  using Done = std::function<void(bool durable)>;

  // These run on the loop after each commit, before and after the callbacks of its work.
  struct Listener {
    std::function<void(Figures)> on_commit;
    std::function<void()> on_callbacks_done;
  };

  DiskThread(io::Loop& loop, Options options, Listener listener);
  // Waits for what has been asked, but not for a disk that hangs.
  ~DiskThread();
  DiskThread(const DiskThread&) = delete;
  DiskThread& operator=(const DiskThread&) = delete;

  void run(Sync sync, Work work, Done done = {});

  // For work that returns something; `done` takes that and whether it is durable.
  template <typename Question, typename Answered>
  void ask(Sync sync, Question question, Answered done) {
    using Answer = std::invoke_result_t<Question&, Storage&, const Options&>;
    auto answer = std::make_shared<Answer>();
    run(
        sync,
        [answer, question = std::move(question)](Storage& storage, const Options& options) {
          *answer = question(storage, options);
        },
        [answer, done = std::move(done)](bool durable) { done(std::move(*answer), durable); });
  }

  // Lets the thread end by itself after what has been asked; no callback comes any more. The result
  // waits for that end, and says whether it came in time.
  [[nodiscard]] std::function<bool(Duration)> close();

  void reconfigure(Options options);
  [[nodiscard]] std::size_t waiting() const { return callbacks_.size(); }

 private:
  struct Shared;

  void committed(std::size_t count, Figures figures);

  Listener listener_;
  std::deque<Done> callbacks_;
  io::Mailbox mailbox_;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace holdfast::spool
