#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace lpl {

/// Runs one function whenever it has been asked to, on a thread of its own.
class Background {
public:
    enum class Kind : uint8_t {
        none,   ///< No thread: ask() runs it.
        prompt, ///< For work that mostly waits for the disk.
        humble, ///< For work that takes the processor, which it leaves to the ticks when they want it.
    };

    Background(Kind kind, const char* name, std::function<void()> work);
    /// Lets a run that has begun finish.
    ~Background();

    /// Has the function run once more from its start, and does not wait for that.
    void ask();
    /// Returns once no run is going on or asked for, or with false once the time is up.
    bool wait(std::optional<uint32_t> timeout_ms = std::nullopt);

private:
    void serve(Kind kind, const char* name);

    std::function<void()> work_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool asked_ = false;
    bool running_ = false;
    bool stopping_ = false;
    std::thread thread_;
};

} // namespace lpl
