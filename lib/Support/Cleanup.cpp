// A signal's handler may do next to nothing, so it wakes a thread that does the
// work.
#include "Support/Cleanup.h"

#include "kernel-opt/Support/System.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

#include <atomic>
#include <csignal>
#include <map>
#include <thread>

#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace kopt {

namespace fs = llvm::sys::fs;

namespace {

struct State {
  std::mutex mutex;
  Leftovers leftovers;
  std::atomic<int> signal = 0;
  sem_t wakeUp{};
};

} // namespace

/// Never destroyed, since a signal may come while the process exits.
static State &state() {
  static auto *shared = new State;
  return *shared;
}

void withLeftovers(llvm::function_ref<void(Leftovers &)> work) {
  while (state().signal != 0)
    pause();
  std::scoped_lock lock(state().mutex);
  work(state().leftovers);
}

/// The running processes that descend from `root`. A server with a session of
/// its own, such as sccache's, serves other builds too, and is not among them.
static std::vector<int> descendantsOf(int root) {
  std::multimap<int, int> children;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end;
       entry != end && !error; entry.increment(error)) {
    int process = 0, parent = 0, session = 0;
    if (llvm::sys::path::filename(entry->path()).getAsInteger(10, process))
      continue;
    // "PID (NAME) STATE PARENT GROUP SESSION ...". The state of one that has
    // ended is Z.
    std::string status =
        llvm::expectedToOptional(readFile(entry->path() + "/stat"))
            .value_or("");
    SmallVector<StringRef> fields;
    StringRef(status).rsplit(") ").second.split(fields, ' ', /*MaxSplit=*/4);
    if (fields.size() > 4 && fields[0] != "Z" &&
        !fields[1].getAsInteger(10, parent) &&
        !fields[3].getAsInteger(10, session) && session == getsid(0))
      children.emplace(parent, process);
  }
  std::vector<int> found{root};
  for (size_t next = 0; next < found.size(); ++next)
    for (auto [child, end] = children.equal_range(found[next]); child != end;
         ++child)
      found.push_back(child->second);
  found.erase(found.begin());
  return found;
}

void killTree(int process) {
  std::vector<int> others = descendantsOf(process);
  kill(process, SIGKILL);
  for (int other : others)
    kill(other, SIGKILL);
}

/// A compiler gets `signal` first, and some time to remove its own files.
static void endChildren(int signal) {
  constexpr int patientRounds = 100, mostRounds = 300;
  constexpr std::chrono::milliseconds round(20);
  std::set<int> told;
  for (int count = 0; count < mostRounds; ++count) {
    std::vector<int> running = descendantsOf(getpid());
    if (running.empty())
      return;
    for (int process : running)
      if (told.insert(process).second || count >= patientRounds)
        kill(process, count < patientRounds ? signal : SIGKILL);
    std::this_thread::sleep_for(round);
  }
}

void cancelChildren() {
  withLeftovers([](Leftovers &leftovers) {
    leftovers.isCancelled = true;
    endChildren(SIGKILL);
  });
}

static void awaitSignal() {
  while (sem_wait(&state().wakeUp) != 0) {
  }
  std::scoped_lock lock(state().mutex);
  int signal = state().signal;
  endChildren(signal);
  for (const std::string &folder : state().leftovers.folders)
    std::ignore = fs::remove_directories(folder);
  // This removes the files that were being written.
  llvm::sys::RunInterruptHandlers();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void cleanUpOnSignals() {
  sem_init(&state().wakeUp, /*pshared=*/0, /*value=*/0);
  // A compiler's children then stay our descendants when it ends.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::thread(awaitSignal).detach();
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    state().signal = signal;
    sem_post(&state().wakeUp);
  };
  action.sa_flags = SA_RESTART;
  for (int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM})
    // `nohup` and a shell's background jobs ignore some.
    if (struct sigaction old{};
        sigaction(signal, nullptr, &old) == 0 && old.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
}

} // namespace kopt
