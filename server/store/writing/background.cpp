#include "store/writing/background.hpp"

#include "core/host/signal_mask.hpp"

#include <sys/resource.h>
#include <unistd.h>

namespace lpl {
namespace {

// About a tenth of a core that a tick also wants.
constexpr int humble_niceness = 10;

} // namespace

Background::Background(Kind kind, const char* name, std::function<void()> work) : work_(std::move(work)) {
    if (kind != Kind::none) {
        const SignalsBlocked blocked;
        thread_ = std::thread(&Background::serve, this, kind, name);
    }
}

Background::~Background() {
    if (thread_.joinable()) {
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
        }
        changed_.notify_all();
        thread_.join();
    }
}

void Background::ask() {
    if (!thread_.joinable()) {
        return work_();
    }
    {
        const std::lock_guard lock(mutex_);
        asked_ = true;
    }
    changed_.notify_all();
}

bool Background::wait(std::optional<uint32_t> timeout_ms) {
    std::unique_lock lock(mutex_);
    const auto is_idle = [&] { return !asked_ && !running_; };
    if (timeout_ms) {
        return changed_.wait_for(lock, std::chrono::milliseconds(*timeout_ms), is_idle);
    }
    changed_.wait(lock, is_idle);
    return true;
}

void Background::serve(Kind kind, const char* name) {
    pthread_setname_np(pthread_self(), name);
    if (const auto self = static_cast<id_t>(gettid()); kind == Kind::humble) {
        (void)setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + humble_niceness);
    }
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return asked_ || stopping_; });
        if (stopping_) {
            return;
        }
        asked_ = false;
        running_ = true;
        lock.unlock();
        work_();
        lock.lock();
        running_ = false;
        changed_.notify_all();
    }
}

} // namespace lpl
