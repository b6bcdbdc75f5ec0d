#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <thread>
#include <vector>

namespace lpl::spectator {

/// Threads that share out numbered jobs, and sleep in between. The caller's thread is one of them.
class Crew {
public:
    using Job = std::function<void(size_t index, unsigned worker)>;

    explicit Crew(unsigned size);

    [[nodiscard]] unsigned size() const { return static_cast<unsigned>(threads_.size()) + 1; }
    /// Returns when all are done.
    void run(size_t count, const Job& job);

private:
    void work(unsigned worker);
    void serve(const std::stop_token& stop, unsigned worker);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    const Job* job_ = nullptr;
    size_t count_ = 0;
    uint64_t round_ = 0;
    size_t working_ = 0;
    std::atomic<size_t> next_ = 0;
    std::vector<std::jthread> threads_;
};

} // namespace lpl::spectator
