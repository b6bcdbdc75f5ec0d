#include "daemon/admin/task_queue.hpp"

#include "core/host/signal_mask.hpp"

namespace lpl {

Errands::Errands() {
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { serve(); });
}

Errands::~Errands() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void Errands::post(std::function<void()> errand) {
    {
        const std::lock_guard lock(mutex_);
        queue_.push_back(std::move(errand));
        ++unfinished_;
    }
    changed_.notify_all();
}

void Errands::wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return unfinished_ == 0; });
}

void Errands::serve() {
    pthread_setname_np(pthread_self(), "lpl-errands");
    for (std::unique_lock lock(mutex_);;) {
        changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
        if (queue_.empty()) {
            return;
        }
        std::function<void()> errand = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        errand();
        errand = nullptr;
        lock.lock();
        --unfinished_;
        changed_.notify_all();
    }
}

} // namespace lpl
