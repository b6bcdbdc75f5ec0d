#include "cyton/simulated_cyton.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

namespace lpl::bench {

std::array<uint8_t, 33> cyton_packet(uint8_t counter, std::span<const double, 8> microvolts) {
    constexpr double full_scale = (1 << 23) - 1;
    std::array<uint8_t, 33> packet{0xa0, counter};
    for (size_t channel = 0; channel < microvolts.size(); ++channel) {
        const long count = std::lround(std::clamp(microvolts[channel] / 187'500, -1.0, 1.0) * full_scale);
        for (size_t byte = 0; byte < 3; ++byte) {
            packet[2 + 3 * channel + byte] = static_cast<uint8_t>(count >> (16 - 8 * byte));
        }
    }
    packet.back() = 0xc0;
    return packet;
}

SimulatedCyton::SimulatedCyton() : terminal_(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
    char name[64];
    LPL_CHECK(unlockpt(terminal_.get()) == 0 && ptsname_r(terminal_.get(), name, sizeof name) == 0);
    port_ = name;
    kept_open_ = Descriptor(open(name, O_RDWR | O_NOCTTY | O_CLOEXEC));
    termios line{};
    cfmakeraw(&line);
    LPL_CHECK(tcsetattr(kept_open_.get(), TCSANOW, &line) == 0);
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void SimulatedCyton::change(const std::function<void(bci::Synthetic&)>& edit) {
    const std::scoped_lock lock(mutex_);
    edit(signal_);
}

void SimulatedCyton::blink() {
    change([](bci::Synthetic& signal) { signal.blink_at_s = signal.now_s(); });
}

void SimulatedCyton::send(std::span<const uint8_t> bytes) const {
    // What finds no room is lost, as on a real line.
    [[maybe_unused]] const ssize_t sent = write(terminal_.get(), bytes.data(), bytes.size());
}

void SimulatedCyton::obey() {
    constexpr std::string_view greeting = "OpenBCI V3 8-16 channel\nFirmware: v3.1.2\n$$$";
    for (char command = 0; read(terminal_.get(), &command, 1) == 1;) {
        streaming_ = command == 'b' || (streaming_ && command != 's' && command != 'v');
        if (command == 'v') {
            send({reinterpret_cast<const uint8_t*>(greeting.data()), greeting.size()});
        }
    }
}

void SimulatedCyton::run(const std::stop_token& stop) {
    uint8_t counter = 0;
    for (auto due = std::chrono::steady_clock::now(); !stop.stop_requested();
         std::this_thread::sleep_until(due)) {
        due += std::chrono::milliseconds(4);
        obey();
        if (!streaming_) {
            continue;
        }
        const std::scoped_lock lock(mutex_);
        std::array<uint8_t, 33> packet = cyton_packet(counter++, signal_.next());
        const bool is_lost = garbled_ != 0;
        if (is_lost) {
            --garbled_;
            std::ranges::generate(packet, [&] { return static_cast<uint8_t>(signal_.random()); });
        }
        send(std::span(packet).first(is_lost ? 20 : packet.size()));
    }
}

} // namespace lpl::bench
