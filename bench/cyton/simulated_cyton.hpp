#pragma once

#include "bci/sources/synthetic.hpp"
#include "core/host/descriptor.hpp"

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

namespace lpl::bench {

[[nodiscard]] std::array<uint8_t, 33> cyton_packet(uint8_t counter, std::span<const double, 8> microvolts);

/// An OpenBCI Cyton on a pseudo-terminal. It takes the board's commands, and streams in real time.
class SimulatedCyton {
public:
    SimulatedCyton();

    /// The device to open. It is gone with this object.
    [[nodiscard]] const std::string& port() const { return port_; }
    [[nodiscard]] bool is_streaming() const { return streaming_; }

    void change(const std::function<void(bci::Synthetic&)>& edit);
    /// It starts with the next sample.
    void blink();
    /// The radio loses the next ones, and delivers noise in their place.
    void garble(uint32_t packets) { garbled_ = packets; }

private:
    void run(const std::stop_token& stop);
    void obey();
    void send(std::span<const uint8_t> bytes) const;

    Descriptor terminal_;
    /// While one is open, the terminal keeps its settings and does not hang up.
    Descriptor kept_open_;
    std::string port_;
    std::atomic<bool> streaming_ = false;
    std::atomic<uint32_t> garbled_ = 0;
    std::mutex mutex_;
    bci::Synthetic signal_;
    std::jthread thread_;
};

} // namespace lpl::bench
