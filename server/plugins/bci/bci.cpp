// A headset as an input. Its EEG stays in this plugin. docs/senses.md is its manual.

#include "bci/cli/commands.hpp"
#include "bci/settings.hpp"
#include "kit/entry.hpp"
#include "kit/setting_reader.hpp"
#include "senses/lsl.hpp"
#include "senses/sensations.hpp"

#include <utility>

namespace lpl::bci {
namespace {

using namespace senses;

// Samples come in bursts.
constexpr double neutral_after_s = 0.2;

/// The values and the game's markers, for other programs.
struct Outlets {
    static Result<Outlets> open(const std::string& library, const std::string& name) {
        const Result<Lsl> lsl = Lsl::load(library);
        if (!lsl) {
            return std::unexpected(lsl.error());
        }
        Result<Outlet> all[] = {
            Outlet::open(*lsl, {name, "BCI", Processor::readings_per_second, Lsl::Format::floats,
                                std::array{"concentration", "normalised", "blink", "muscle_index",
                                           "muscle_alert", "stability"}}),
            Outlet::open(*lsl, {name + "-markers", "Markers", 0, Lsl::Format::text, std::array{"marker"}}),
            Outlet::open(*lsl, {name + "-codes", "Markers", 0, Lsl::Format::integers, std::array{"code"}})};
        if (const auto* failed = std::ranges::find(all, false, &Result<Outlet>::has_value);
            failed != std::end(all)) {
            return std::unexpected(failed->error());
        }
        return Outlets{std::move(*all[0]), std::move(*all[1]), std::move(*all[2])};
    }

    void publish(const Processor::News& news) {
        if (news.blink) {
            mark("blink");
        }
        blinked |= news.blink;
        if (const Reading* reading = news.reading) {
            const std::array<double, 6> all{reading->concentration,
                                            reading->normalised,
                                            std::exchange(blinked, false) ? 1.0 : 0.0,
                                            reading->muscle,
                                            reading->muscle_alert ? 1.0 : 0.0,
                                            reading->distances ? reading->distances->stability : 0};
            values.push(std::vector<float>(all.begin(), all.end()));
        }
    }

    /// What befalls the player, and what the game says to them.
    void publish(const lpl_picture& picture) {
        for (const Sensation& sensation : detector.sense(picture)) {
            if ((sensation.entity == picture.avatar || sensation.entity == 0) && sensation.name != "step") {
                mark(sensation.name);
            }
        }
    }

    void mark(const std::string& name) const {
        // OpenViBE's stimulations Label_00 and up.
        constexpr float first_label = 0x8100;
        constexpr std::array<std::string_view, 4> known{"blink", "landing", "impact", "damage"};
        markers.push(name.c_str());
        codes.push(
            std::array{first_label + static_cast<float>((std::ranges::find(known, name) - known.begin() + 1) %
                                                        (std::ssize(known) + 1))});
    }

    Outlet values;
    Outlet markers;
    Outlet codes;
    bool blinked = false;
    SensationDetector detector{};
};

class Bci {
public:
    Bci(const lpl_host& host, lpl_instance* self) {
        const SettingReader read(host, self);
        feed_ = read_feed_settings(read);
        jumps_ = read.boolean("blink_jumps", true);
        outlet_ = read.text("outlet");
        lost_ = host.add_metric(self, "lost_samples_total", LPL_COUNTER,
                                "Samples that the headset's counter shows to be missing.");
        good_ = host.add_metric(self, "good_channels", LPL_GAUGE, "Channels with a usable signal.");
    }

    [[nodiscard]] Result<> run(const Link& link) const {
        std::optional<Outlets> outlets;
        if (!outlet_.empty()) {
            if (Result<Outlets> opened = Outlets::open(feed_.source.lsl_library, outlet_)) {
                outlets = std::move(*opened);
            } else {
                link.log(LPL_LOG_ERROR, "there is no outlet: " + opened.error());
            }
        }
        link.host.ask_for(link.adapter, outlets ? LPL_CONTENT_MESSAGES : 0);
        // A cause is logged once, however often it is tried again.
        for (std::string said; !link.is_stopping();) {
            Result<Feed> feed = Feed::open(feed_, link.warnings());
            if (feed) {
                said.clear();
                link.log(LPL_LOG_INFO, fmt::format("reading {} channels at {} Hz", feed->format().channels,
                                                   feed->format().rate));
            }
            Result<> ended = feed ? play(link, *feed, outlets) : std::unexpected(feed.error());
            if (feed_.source.kind == SourceKind::file) {
                return ended;
            }
            if (!ended && std::exchange(said, ended.error()) != ended.error()) {
                link.log(LPL_LOG_WARNING, said + "; trying again");
            }
            for (const double again_s = now_s() + 0.5; now_s() < again_s && !link.is_stopping();) {
                publish_markers(link, outlets);
                std::this_thread::sleep_for(std::chrono::milliseconds(5));
            }
        }
        return {};
    }

private:
    static void publish_markers(const Link& link, std::optional<Outlets>& outlets) {
        if (const lpl_picture* picture = outlets ? link.host.next_picture(link.adapter, 0) : nullptr) {
            outlets->publish(*picture);
        }
    }

    void report(const Link& link, const Reading& reading, Reading& before) const {
        if (reading.muscle_alert && !before.muscle_alert) {
            link.log(LPL_LOG_DEBUG, "muscles are tense, so concentration is held");
        }
        if (!std::ranges::equal(reading.channels, before.channels, {}, &ChannelReading::quality,
                                &ChannelReading::quality)) {
            std::string names;
            for (const ChannelReading& channel : reading.channels) {
                names += fmt::format(" {}", quality_names[static_cast<size_t>(channel.quality)]);
            }
            link.log(LPL_LOG_INFO, "the channels are" + names);
        }
        link.host.measure_now(link.self, good_, std::ssize(reading.good_channels()));
        before = reading;
    }

    [[nodiscard]] Result<> play(const Link& link, Feed& feed, std::optional<Outlets>& outlets) const {
        lpl_input input = lpl_input_default();
        Reading before;
        const auto take = [&](const Processor::News& news) {
            if (news.reading != nullptr) {
                input.concentration = static_cast<float>(news.reading->normalised);
                report(link, *news.reading, before);
            }
            if (news.blink) {
                // The host keeps a press, however short.
                lpl_input pressed = input;
                pressed.blink = true;
                pressed.jump = jumps_;
                link.host.supply_input(link.adapter, &pressed);
            }
            if (outlets) {
                outlets->publish(news);
            }
        };
        Result<> going;
        for (uint64_t lost = 0; going && !feed.has_ended() && !link.is_stopping();) {
            going = feed.update(take);
            input.concentration =
                going && !feed.has_ended() && feed.silent_s() < neutral_after_s ? input.concentration : 0;
            link.host.supply_input(link.adapter, &input);
            link.host.measure_now(link.self, lost_, static_cast<int64_t>(feed.lost_samples() - lost));
            lost = feed.lost_samples();
            publish_markers(link, outlets);
        }
        link.host.measure_now(link.self, good_, 0);
        return going;
    }

    FeedSettings feed_;
    bool jumps_;
    std::string outlet_;
    lpl_metric_id lost_{};
    lpl_metric_id good_{};
};

constexpr lpl_command commands[] = {{sizeof(lpl_command), "bci",
                                     "Analyze a recording of EEG, calibrate a person, or monitor a headset",
                                     run_command},
                                    {}};

} // namespace
} // namespace lpl::bci

LPL_PLUGIN = lpl::kit::device_entry<lpl::bci::Bci>("bci", lpl::bci::commands);
