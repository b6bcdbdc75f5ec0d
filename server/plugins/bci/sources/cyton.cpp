#include "bci/sources/cyton.hpp"

#include "bci/sources/source.hpp"
#include "kit/entry.hpp"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

namespace lpl::bci {
namespace {

bool has_marks(const uint8_t* packet) {
    return packet[0] == 0xa0 && (packet[CytonDecoder::packet_bytes - 1] & 0xf0) == 0xc0;
}

class Cyton final : public Source {
public:
    Cyton(std::string port, int descriptor) : port_(std::move(port)), descriptor_(descriptor) {}
    Cyton(const Cyton&) = delete;
    ~Cyton() override {
        (void)send("s");
        close(descriptor_);
    }

    Result<> start() {
        constexpr double timeout_s = 2.5;
        termios line{};
        tcgetattr(descriptor_, &line);
        cfmakeraw(&line);
        cfsetspeed(&line, B115200);
        line.c_cflag = (line.c_cflag | CLOCAL | CREAD) & ~tcflag_t{CSTOPB | CRTSCTS};
        tcsetattr(descriptor_, TCSAFLUSH, &line);
        // The board may still be streaming for a program that has crashed, so it is stopped and reset. The
        // reset's answer ends in three dollar signs.
        Result<> going = send("sv");
        std::string answer;
        for (const double end_s = now_s() + timeout_s; going && !answer.contains("$$$") && now_s() < end_s;) {
            answer.erase(0, answer.size() - std::min<size_t>(answer.size(), 256));
            going =
                receive([&](std::span<const uint8_t> bytes) { answer.append(bytes.begin(), bytes.end()); });
        }
        if (going && (!answer.contains("$$$") || answer.contains("Failure"))) {
            return fail("no Cyton answers on '{}' (switch the board to PC, and the dongle to GPIO 6)", port_);
        }
        // With a Daisy, packets would carry its channels and the board's in turn.
        return going ? send(answer.contains("Daisy") ? "cb" : "b") : going;
    }

    [[nodiscard]] Format format() const override { return CytonDecoder::format; }

    Result<> read(Samples& samples) override {
        return receive([&](std::span<const uint8_t> bytes) { decoder_.add(bytes, samples); });
    }

private:
    [[nodiscard]] Result<> send(std::string_view commands) const {
        return write(descriptor_, commands.data(), commands.size()) == std::ssize(commands)
                   ? Result<>()
                   : fail("cannot write to '{}': {}", port_, std::strerror(errno));
    }

    Result<> receive(const std::function<void(std::span<const uint8_t>)>& take) const {
        pollfd wanted{descriptor_, POLLIN, 0};
        if (poll(&wanted, 1, 5) <= 0) {
            return {};
        }
        uint8_t bytes[4096];
        const ssize_t count = ::read(descriptor_, bytes, sizeof bytes);
        if (count > 0) {
            take({bytes, static_cast<size_t>(count)});
        }
        return count > 0 || (count < 0 && errno == EAGAIN)
                   ? Result<>()
                   : fail("'{}' has gone (plug the dongle in again)", port_);
    }

    std::string port_;
    int descriptor_;
    CytonDecoder decoder_;
};

} // namespace

void CytonDecoder::add(std::span<const uint8_t> bytes, Samples& samples) {
    waiting_.insert(waiting_.end(), bytes.begin(), bytes.end());
    size_t at = 0;
    while (waiting_.size() - at >= 2 * packet_bytes) {
        const uint8_t* packet = &waiting_[at];
        const uint8_t* next = packet + packet_bytes;
        const bool counts_on =
            counter_ == static_cast<uint8_t>(packet[1] - 1) || packet[1] == static_cast<uint8_t>(next[1] - 1);
        if (!has_marks(packet) || !has_marks(next) || !counts_on) {
            ++at;
            continue;
        }
        samples.lost += counter_ ? static_cast<uint8_t>(packet[1] - *counter_ - 1) : 0;
        counter_ = packet[1];
        for (const uint8_t* value = packet + 2; value < packet + 2 + 3 * format.channels; value += 3) {
            samples.values.push_back((static_cast<int8_t>(value[0]) * 65'536 + value[1] * 256 + value[2]) *
                                     microvolts_per_count);
        }
        at += packet_bytes;
    }
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<ptrdiff_t>(at));
}

OpenedSource open_cyton(const std::string& port) {
    const int descriptor = open(port.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        return fail("cannot open '{}': {} ({})", port, std::strerror(errno),
                    errno == EACCES ? "join the group dialout"
                                    : "plug in the Cyton's dongle, or name its port");
    }
    // The board's commands must not be written into an ordinary file.
    if (isatty(descriptor) == 0) {
        close(descriptor);
        return fail("'{}' is not a serial port", port);
    }
    auto cyton = std::make_unique<Cyton>(port, descriptor);
    const Result<> started = cyton->start();
    return started ? OpenedSource(std::move(cyton)) : std::unexpected(started.error());
}

} // namespace lpl::bci
