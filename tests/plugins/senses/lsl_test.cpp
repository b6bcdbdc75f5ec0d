// The real liblsl, inside a network namespace with only a loopback interface.
#include "bci/sources/synthetic.hpp"
#include "link/private_link.hpp"
#include "plugins/senses/served.hpp"
#include "senses/lsl.hpp"

#include <atomic>
#include <thread>

using namespace lpl::senses;
using namespace lpl::test;
using lpl::bench::NetworkNamespace;

namespace {

const std::string library = LPL_LSL_LIBRARY;

/// All the values of a stream, as they come.
class Inlet {
public:
    Inlet(const Lsl& lsl, const char* name) : lsl_(lsl) {
        void* info = nullptr;
        REQUIRE(lsl.resolve_byprop(&info, 1, "name", name, 1, 60) == 1);
        latest.resize(static_cast<size_t>(lsl.get_channel_count(info)));
        inlet_ = lsl.create_inlet(info, 60, 1, 0);
        lsl.destroy_streaminfo(info);
        int32_t error = 0;
        lsl.open_stream(inlet_, 60, &error);
        REQUIRE(error == 0);
    }
    Inlet(const Inlet&) = delete;
    ~Inlet() { lsl_.destroy_inlet(inlet_); }

    /// Reads up to the first sample that passes.
    bool finds(const std::function<bool(const std::vector<double>&)>& passes) {
        return eventually([&] {
            int32_t error = 0;
            bool found = false;
            while (!found && lsl_.pull_sample_d(inlet_, latest.data(), static_cast<int32_t>(latest.size()), 0,
                                                &error) != 0) {
                found = passes(latest);
            }
            return found;
        });
    }

    std::vector<double> latest;

private:
    const Lsl& lsl_;
    void* inlet_;
};

} // namespace

TEST_CASE("an LSL stream of EEG makes the avatar jump, and values, markers and cues go out over LSL") {
    const NetworkNamespace place = NetworkNamespace::create().value();
    REQUIRE(place.run("ip link set lo multicast on && ip route add default dev lo"));
    const NetworkNamespace::Visit visit(place);
    const Lsl lsl = Lsl::load(library).value();

    Match match({"plugins.load=bci,haptic", "plugins.bci.source=lsl", "plugins.bci.lsl_library=" + library,
                 "plugins.bci.outlet=player", "plugins.haptic.rumble=false", "plugins.haptic.cues.stream=rig",
                 "plugins.haptic.lsl_library=" + library});
    CHECK(logs(*match.client, "there is no LSL stream of the type EEG"));
    Inlet values(lsl, "player");
    Inlet codes(lsl, "player-codes");
    Inlet cues(lsl, "rig");

    std::atomic<bool> blinking = false;
    const Outlet headset = Outlet::open(lsl, {"headset", "EEG", 250, Lsl::Format::floats,
                                              std::array{"1", "2", "3", "4", "5", "6", "7", "8"}})
                               .value();
    std::jthread sender([&](const std::stop_token& stop) {
        lpl::bci::Synthetic signal{.beta = 30};
        for (auto due = std::chrono::steady_clock::now(); !stop.stop_requested();
             std::this_thread::sleep_until(due += std::chrono::milliseconds(4))) {
            signal.blink_at_s = blinking && signal.count % 400 == 0 ? signal.now_s() : signal.blink_at_s;
            const auto sample = signal.next();
            headset.push(std::vector<float>(sample.begin(), sample.end()));
        }
    });
    CHECK(values.finds([](const auto& sample) { return sample[0] > 0.8 && sample[1] > 0.6; }));
    CHECK(match.field("fighter.concentration") > 0.5);
    CHECK(match.field("fighter.blinks") == 0);

    blinking = true;
    CHECK(eventually([&] { return match.is_in_the_air(); }));
    CHECK(values.finds([](const auto& sample) { return sample[2] == 1; }));
    // A blink, and then a landing.
    CHECK(codes.finds([](const auto& sample) { return sample[0] == 0x8101; }));
    CHECK(codes.finds([](const auto& sample) { return sample[0] == 0x8102; }));
    CHECK(cues.finds([](const auto& sample) { return sample[2] > 1 && sample[2] <= 3; }));

    sender = {};
    CHECK(eventually([&] { return match.field("fighter.concentration") == 0; }));
    match.leave();
}
