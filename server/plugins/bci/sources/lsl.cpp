#include "senses/lsl.hpp"
#include "bci/sources/source.hpp"

namespace lpl::bci {
namespace {

using senses::Lsl;
using Handle = std::unique_ptr<void, void (*)(void*)>;

constexpr double stream_timeout_s = 1;

class LslSource final : public Source {
public:
    LslSource(const Lsl& lsl, Handle inlet, Format format)
        : lsl_(lsl), inlet_(std::move(inlet)), format_(format) {}

    [[nodiscard]] Format format() const override { return format_; }

    Result<> read(Samples& samples) override {
        constexpr int32_t timed_out = -1;
        std::array<double, Format::max_channels> sample{};
        int32_t error = 0;
        for (size_t count = 0;
             count < window_size &&
             lsl_.pull_sample_d(inlet_.get(), sample.data(), static_cast<int32_t>(format_.channels),
                                count == 0 ? 0.005 : 0, &error) != 0;
             ++count) {
            std::copy_n(sample.begin(), format_.channels, std::back_inserter(samples.values));
        }
        return error == 0 || error == timed_out ? Result<>() : fail("the LSL stream has ended");
    }

private:
    Lsl lsl_;
    Handle inlet_;
    Format format_;
};

} // namespace

OpenedSource open_lsl(const SourceSettings& settings) {
    const Result<Lsl> lsl = Lsl::load(settings.lsl_library);
    if (!lsl) {
        return std::unexpected(lsl.error());
    }
    const bool is_named = !settings.stream.empty();
    const std::string about =
        is_named ? fmt::format("LSL stream called '{}'", settings.stream) : "LSL stream of the type EEG";
    void* found = nullptr;
    if (lsl->resolve_byprop(&found, 1, is_named ? "name" : "type", is_named ? settings.stream.c_str() : "EEG",
                            1, stream_timeout_s) < 1) {
        return fail("there is no {} (start the program that sends it)", about);
    }
    const Handle info(found, lsl->destroy_streaminfo);
    const Format format{static_cast<size_t>(lsl->get_channel_count(found)), lsl->get_nominal_srate(found)};
    if (const Result<> sound =
            lsl->get_channel_format(found) == Lsl::Format::text ? fail("it is text") : format.check();
        !sound) {
        return fail("cannot use the {}: {}", about, sound.error());
    }
    // liblsl's own recovery of a lost stream is off, since the stream may come back with another format. The
    // plugin opens it anew.
    Handle inlet(lsl->create_inlet(found, 1, 1, 0), lsl->destroy_inlet);
    int32_t error = inlet ? 0 : 1;
    if (inlet) {
        lsl->open_stream(inlet.get(), stream_timeout_s, &error);
    }
    return error == 0 ? OpenedSource(std::make_unique<LslSource>(*lsl, std::move(inlet), format))
                      : fail("cannot connect to the {} (is a firewall in the way?)", about);
}

} // namespace lpl::bci
