#include "haptic/feel.hpp"
#include "plugins/senses/sketch.hpp"

#include <catch2/catch.hpp>

#include <random>

using namespace lpl::haptic;
using lpl::test::Sketch;

namespace {

/// The adapter's loop, in virtual time.
struct Hands {
    static constexpr double step_s = 0.005;

    explicit Hands(const FeelSettings& settings = {}) : feel(settings) { run(0.1); }

    /// Gives the largest size of each output.
    lpl::haptic::Output run(double seconds, bool with_pictures = true) {
        lpl::haptic::Output most;
        for (const long end = steps + std::lround(seconds / step_s); steps < end; ++steps) {
            each_step();
            now = feel.step(with_pictures && steps % 4 == 0 ? &world.next() : nullptr,
                            static_cast<double>(steps) * step_s);
            most = {max(most.rumble, now.rumble), max(most.cue, abs(now.cue))};
        }
        return most;
    }
    lpl::haptic::Output land(float speed) {
        world.avatar().velocity[1] = -speed;
        run(0.2);
        world.avatar().velocity[1] = 0;
        return run(0.1);
    }

    Sketch world;
    Feel feel;
    std::function<void()> each_step = [] {};
    long steps = 0;
    lpl::haptic::Output now;
};

} // namespace

TEST_CASE("whatever is asked of a limiter, it keeps to its amplitude, slew and duty") {
    std::mt19937 random(GENERATE(1U, 2U, 3U));
    const Limits limits{.amplitude = 3, .slew = GENERATE(0.5F, 40.0F), .duty = GENERATE(0.1F, 0.5F)};
    constexpr float step_s = 0.005F;
    Limiter limiter(limits);
    float wanted = 100;
    float level = 0;
    float highest = 0;
    float steepest = 0;
    double over = 0;
    double most_over = 0;
    for (int step = 0; step < 40'000; ++step) {
        wanted = random() % 800 == 0 ? std::array{0.0F, 1.0F, 100.0F, -100.0F, INFINITY, NAN}[random() % 6]
                                     : wanted;
        const float before = std::exchange(level, limiter.step(wanted, step_s));
        REQUIRE_FALSE(std::isnan(level));
        highest = std::max(highest, std::abs(level));
        steepest = std::max(steepest, std::abs(level - before));
        // The most, over any span that ends now, by which the output has gone over its duty.
        over = std::max(over + double{std::abs(level) / limits.amplitude - limits.duty} * step_s, 0.0);
        most_over = std::max(most_over, over);
    }
    CHECK(highest <= limits.amplitude);
    CHECK(steepest == Approx(limits.amplitude * limits.slew * step_s).epsilon(0.001));
    CHECK(most_over == Approx(limits.duty * Limiter::burst_seconds).epsilon(0.03));
}

TEST_CASE("a landing is felt by its speed and dies away, and effects mix under the cap") {
    const float soft = Hands().land(3).rumble.x;
    Hands hands;
    CHECK(hands.land(0.5F).rumble == vec2(0));
    CHECK(soft == Approx(0.3).margin(0.02));
    CHECK(hands.land(6).rumble.x == Approx(0.6).margin(0.02));
    CHECK(hands.now.rumble.x > 0);
    hands.run(0.3);
    CHECK(hands.now.rumble == vec2(0));

    hands.world.avatar().health = 80;
    const vec2 hurt = hands.run(1).rumble;
    CHECK(hurt.y == Approx(0.4).margin(0.02));
    hands.world.avatar().health = 60;
    hands.world.say("shot 1 0 0 900");
    CHECK(hands.run(1).rumble.y == Approx(0.7).margin(0.02));
    hands.world.say("blast 7 100 90 0");
    CHECK(hands.run(1).rumble.x == 0.8F);

    for (const char* others : {"shot 7 0 0 0", "blast 7 5000 0 0", "chat Ada landing"}) {
        hands.world.say(others);
        CHECK(hands.run(0.5).rumble == vec2(0));
    }
}

TEST_CASE("the cue is the avatar's acceleration in its own axes, and a steady one washes out") {
    Hands hands;
    // Facing +x.
    hands.world.avatar().rotation[1] = hands.world.avatar().rotation[3] = std::sqrt(0.5F);
    hands.each_step = [&] { hands.world.avatar().velocity[0] += 2 * static_cast<float>(Hands::step_s); };
    const vec3 onset = hands.run(0.1).cue;
    CHECK(hands.now.cue.x > 1);
    CHECK(onset.x < 2);
    CHECK(onset.y + onset.z < 0.001);
    hands.run(6);
    CHECK(length(hands.now.cue) < 0.01);
}

TEST_CASE("all output is zero within 100 ms of the last word from the world") {
    const bool is_client = GENERATE(false, true);
    Hands hands({.effects = {{.on = "quake", .strength = {1, 1}, .hold_s = 10}}});
    lpl_stats connection{};
    bool server_lives = true;
    hands.world.picture.connection = is_client ? &connection : nullptr;
    hands.each_step = [&] {
        hands.world.avatar().velocity[2] += 0.02F;
        connection.input_tick = static_cast<double>(hands.world.picture.tick) + 5;
        connection.received_datagrams += server_lives && hands.steps % 10 == 0 ? 1 : 0;
    };
    hands.world.say("quake");
    hands.run(0.2);
    REQUIRE((hands.now.rumble.x > 0.5F && hands.now.cue.x > 0.5F));
    for (const bool lives : {false, true}) {
        server_lives = lives;
        hands.run(0.12, lives || is_client);
        CHECK((hands.now.rumble.x > 0.5F) == lives);
    }
    server_lives = false;
    hands.run(0.1, is_client);
    const lpl::haptic::Output after = hands.run(2, is_client);
    CHECK(after.rumble == vec2(0));
    CHECK(after.cue == vec3(0));
}
