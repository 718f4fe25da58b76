// The processor time that one thread has used. Unlike the wall clock, it stands
// still while other programs run.
#pragma once

#include <chrono>
#include <ctime>
#include <pthread.h>

namespace kopt {

/// The clock of the thread that makes it. Any thread may read it.
class ThreadClock {
public:
  ThreadClock() { pthread_getcpuclockid(pthread_self(), &id); }

  std::chrono::milliseconds now() const {
    using namespace std::chrono;
    timespec time{};
    clock_gettime(id, &time);
    return duration_cast<milliseconds>(seconds(time.tv_sec) +
                                       nanoseconds(time.tv_nsec));
  }

private:
  clockid_t id = CLOCK_THREAD_CPUTIME_ID;
};

} // namespace kopt
