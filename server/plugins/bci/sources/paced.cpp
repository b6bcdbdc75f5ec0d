// The sources that are no device: a recording, and a synthetic signal.

#include "bci/sources/source.hpp"
#include "bci/sources/synthetic.hpp"
#include "kit/entry.hpp"

namespace lpl::bci {
namespace {

class PacedSource final : public Source {
public:
    using Next = std::function<void(size_t index, std::vector<double>& values)>;

    PacedSource(Format format, size_t count, bool paced, Next next)
        : format_(format), count_(count), paced_(paced), next_(std::move(next)) {}

    [[nodiscard]] Format format() const override { return format_; }
    [[nodiscard]] bool has_ended() const override { return given_ == count_; }

    Result<> read(Samples& samples) override {
        size_t due = given_ + window_size;
        if (paced_) {
            std::this_thread::sleep_for(std::chrono::milliseconds(4));
            due = std::min(due, static_cast<size_t>((now_s() - began_s_) * format_.rate));
        }
        for (; given_ < std::min(due, count_); ++given_) {
            next_(given_, samples.values);
        }
        return {};
    }

private:
    Format format_;
    size_t count_;
    bool paced_;
    Next next_;
    size_t given_ = 0;
    double began_s_ = now_s();
};

} // namespace

// Concentration swings once in 20 seconds, and there is a blink each 5.
OpenedSource open_synthetic(bool paced) {
    const Synthetic start;
    return std::make_unique<PacedSource>(Format{Synthetic::channels, start.rate}, SIZE_MAX, paced,
                                         [signal = start](size_t, std::vector<double>& values) mutable {
                                             const double swing =
                                                 std::sin(2 * std::numbers::pi * signal.now_s() / 20);
                                             signal.alpha = 10 - 6 * swing;
                                             signal.beta = 10 + 6 * swing;
                                             signal.blink_at_s = std::floor((signal.now_s() - 2) / 5) * 5 + 2;
                                             std::ranges::copy(signal.next(), std::back_inserter(values));
                                         });
}

OpenedSource open_recorded(Samples samples, bool paced) {
    const Format format = samples.format;
    const size_t rows = samples.rows();
    return std::make_unique<PacedSource>(
        format, rows, paced, [all = std::move(samples)](size_t index, std::vector<double>& values) {
            std::ranges::copy(all.row(index), std::back_inserter(values));
        });
}

} // namespace lpl::bci
