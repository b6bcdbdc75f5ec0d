#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

namespace lpl {

/// The result of a task on a TaskQueue, which the tick's thread can poll.
template <class T>
class Pending {
public:
    /// Null until the task has finished. It never waits.
    [[nodiscard]] T* get() const {
        return state_->done.load(std::memory_order_acquire) ? &*state_->value : nullptr;
    }

private:
    friend class TaskQueue;

    struct State {
        std::atomic<bool> done = false;
        std::optional<T> value;
    };
    std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// A thread that runs tasks in order. It is for what an operator asks for and a tick must not wait for.
class TaskQueue {
public:
    TaskQueue();
    TaskQueue(const TaskQueue&) = delete;
    TaskQueue& operator=(const TaskQueue&) = delete;
    /// Finishes every queued task first.
    ~TaskQueue();

    template <class Work>
    auto run(Work work) {
        Pending<decltype(work())> pending;
        post([state = pending.state_, job = std::move(work)]() mutable {
            state->value.emplace(job());
            state->done.store(true, std::memory_order_release);
        });
        return pending;
    }

    /// Blocks until every task has finished.
    void wait();

private:
    void post(std::function<void()> task);
    void serve();

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::function<void()>> queue_;
    size_t unfinished_ = 0;
    bool stopping_ = false;
    std::thread thread_;
};

} // namespace lpl
