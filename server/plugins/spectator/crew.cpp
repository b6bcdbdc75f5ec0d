#include "spectator/crew.hpp"

namespace lpl::spectator {

Crew::Crew(unsigned size) {
    for (unsigned worker = 1; worker < size; ++worker) {
        threads_.emplace_back([this, worker](const std::stop_token& stop) { serve(stop, worker); });
    }
}

void Crew::work(unsigned worker) {
    for (size_t index = next_++; index < count_; index = next_++) {
        (*job_)(index, worker);
    }
}

void Crew::serve(const std::stop_token& stop, unsigned worker) {
    std::unique_lock lock(mutex_);
    for (uint64_t done = 0; changed_.wait(lock, stop, [&] { return round_ != done; }); ++done) {
        lock.unlock();
        work(worker);
        lock.lock();
        if (--working_ == 0) {
            changed_.notify_all();
        }
    }
}

void Crew::run(size_t count, const Job& job) {
    std::unique_lock lock(mutex_);
    job_ = &job;
    count_ = count;
    next_ = 0;
    working_ = threads_.size();
    ++round_;
    lock.unlock();
    changed_.notify_all();
    work(0);
    lock.lock();
    changed_.wait(lock, [&] { return working_ == 0; });
}

} // namespace lpl::spectator
