#include "daemon/admin/task_queue.hpp"

#include "core/check.hpp"
#include "core/host/signal_mask.hpp"

namespace lpl {

TaskQueue::TaskQueue() {
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { serve(); });
}

TaskQueue::~TaskQueue() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void TaskQueue::post(std::function<void()> task) {
    {
        const std::lock_guard lock(mutex_);
        LPL_ASSERT(!stopping_);
        queue_.push_back(std::move(task));
        ++unfinished_;
    }
    changed_.notify_all();
}

void TaskQueue::wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return unfinished_ == 0; });
}

void TaskQueue::serve() {
    pthread_setname_np(pthread_self(), "lpl-tasks");
    for (std::unique_lock lock(mutex_);;) {
        changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
        if (queue_.empty()) {
            return;
        }
        std::function<void()> task = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        task();
        task = nullptr;
        lock.lock();
        --unfinished_;
        LPL_ASSERT(unfinished_ == queue_.size());
        changed_.notify_all();
    }
}

} // namespace lpl
