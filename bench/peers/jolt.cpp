#include "peers/jolt.hpp"

// Jolt requires this header before its others.
#include <Jolt/Jolt.h>

#include <Jolt/Core/Factory.h>
#include <Jolt/Core/JobSystemSingleThreaded.h>
#include <Jolt/Core/JobSystemThreadPool.h>
#include <Jolt/Core/TempAllocator.h>
#include <Jolt/Physics/Body/BodyCreationSettings.h>
#include <Jolt/Physics/Collision/BroadPhase/BroadPhaseLayerInterfaceTable.h>
#include <Jolt/Physics/Collision/BroadPhase/ObjectVsBroadPhaseLayerFilterTable.h>
#include <Jolt/Physics/Collision/ObjectLayerPairFilterTable.h>
#include <Jolt/Physics/Collision/Shape/BoxShape.h>
#include <Jolt/Physics/Collision/Shape/HeightFieldShape.h>
#include <Jolt/Physics/Collision/Shape/MeshShape.h>
#include <Jolt/Physics/Collision/Shape/PlaneShape.h>
#include <Jolt/Physics/PhysicsSystem.h>
#include <Jolt/RegisterTypes.h>

#include <map>

namespace lpl::bench {
namespace {

constexpr JPH::ObjectLayer static_layer = 0;
constexpr JPH::ObjectLayer moving_layer = 1;
constexpr JPH::uint layer_count = 2;

// Several times what the scenes need. step() fails if they are ever reached.
constexpr size_t pairs_per_body = 8;
constexpr size_t contacts_per_body = 4;
constexpr size_t scratch_bytes_per_body = contacts_per_body * 1024;

JPH::Vec3 to_jolt(const Float3& v) {
    return {v.x, v.y, v.z};
}

Float3 from_jolt(JPH::Vec3Arg v) {
    return {v.GetX(), v.GetY(), v.GetZ()};
}

JPH::uint capacity(size_t bodies, size_t per_body, JPH::uint limit) {
    return static_cast<JPH::uint>(std::min<size_t>((bodies + 4096) * per_body, limit));
}

struct Library {
    Library() {
        JPH::RegisterDefaultAllocator();
        JPH::Factory::sInstance = new JPH::Factory();
        JPH::RegisterTypes();
    }
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;
    ~Library() {
        JPH::UnregisterTypes();
        delete std::exchange(JPH::Factory::sInstance, nullptr);
    }
};

/// The ground has a broad-phase tree of its own, as Jolt advises for static bodies.
struct Layers {
    Layers() {
        pairs.EnableCollision(moving_layer, static_layer);
        pairs.EnableCollision(moving_layer, moving_layer);
        trees.MapObjectToBroadPhaseLayer(static_layer, JPH::BroadPhaseLayer(0));
        trees.MapObjectToBroadPhaseLayer(moving_layer, JPH::BroadPhaseLayer(1));
        tree_filter.emplace(trees, layer_count, pairs, layer_count);
    }

    JPH::ObjectLayerPairFilterTable pairs{layer_count};
    JPH::BroadPhaseLayerInterfaceTable trees{layer_count, layer_count};
    std::optional<JPH::ObjectVsBroadPhaseLayerFilterTable> tree_filter;
};

std::unique_ptr<JPH::JobSystem> make_jobs(unsigned threads) {
    if (threads == 1) {
        return std::make_unique<JPH::JobSystemSingleThreaded>(JPH::cMaxPhysicsJobs);
    }
    // The calling thread works too.
    return std::make_unique<JPH::JobSystemThreadPool>(JPH::cMaxPhysicsJobs, JPH::cMaxPhysicsBarriers,
                                                      static_cast<int>(threads) - 1);
}

class JoltPeer final : public Peer {
public:
    JoltPeer(const PeerScene& scene, unsigned threads)
        : scratch_(capacity(scene.bodies.size(), scratch_bytes_per_body, 1U << 31)),
          jobs_(make_jobs(threads)), threads_(threads), tick_seconds_(scene.tick_seconds) {
        const size_t count = scene.bodies.size();
        system_.Init(static_cast<JPH::uint>(count + scene.static_boxes.size() + 3), 0,
                     capacity(count, pairs_per_body, JPH::PhysicsSystem::cMaxBodyPairsLimit),
                     capacity(count, contacts_per_body, JPH::PhysicsSystem::cMaxContactConstraintsLimit),
                     layers_.trees, *layers_.tree_filter, layers_.pairs);
        system_.SetGravity({0, -scene.gravity, 0});

        JPH::PhysicsSettings settings;
        settings.mNumVelocitySteps = scene.iterations;
        settings.mMinVelocityForRestitution = scene.restitution_min_speed;
        settings.mPointVelocitySleepThreshold = scene.sleep_speed;
        settings.mTimeBeforeSleep = scene.sleep_seconds;
        system_.SetPhysicsSettings(settings);

        add_scenery(scene);
        add_boxes(scene);
        system_.OptimizeBroadPhase();
    }

    [[nodiscard]] std::string version() const override {
        return fmt::format("{}.{}.{}", JPH_VERSION_MAJOR, JPH_VERSION_MINOR, JPH_VERSION_PATCH);
    }
    [[nodiscard]] unsigned threads() const override { return threads_; }

    [[nodiscard]] Result<> step(std::span<const PeerSteering> steering) override {
        // Straight to the bodies: nothing else runs between updates, so Jolt need not pay for locks.
        for (const PeerSteering& steer : steering) {
            JPH::Body& body = *bodies_[steer.body];
            body.SetLinearVelocity({steer.x, body.GetLinearVelocity().GetY(), steer.z});
            if (!body.IsActive()) {
                system_.GetBodyInterfaceNoLock().ActivateBody(body.GetID());
            }
        }
        const JPH::EPhysicsUpdateError error = system_.Update(tick_seconds_, 1, &scratch_, jobs_.get());
        if (error != JPH::EPhysicsUpdateError::None) {
            return fail(
                "Jolt dropped contacts at one of its limits (EPhysicsUpdateError {}), so its time would "
                "not be comparable",
                std::to_underlying(error));
        }
        return {};
    }

    [[nodiscard]] BodyMotion state(uint32_t index) const override {
        const JPH::Body& body = *bodies_[index];
        return {from_jolt(body.GetPosition()), from_jolt(body.GetLinearVelocity()), body.IsActive()};
    }

private:
    void add_scenery(const PeerScene& scene) {
        JPH::BodyInterface& interface = system_.GetBodyInterfaceNoLock();
        std::vector<JPH::BodyID> ids;
        const auto add = [&](const JPH::Shape* shape, const Float3& position) {
            JPH::BodyCreationSettings settings(shape, to_jolt(position), JPH::Quat::sIdentity(),
                                               JPH::EMotionType::Static, static_layer);
            settings.mFriction = scene.friction;
            settings.mRestitution = scene.restitution;
            ids.push_back(interface.CreateBody(settings)->GetID());
        };
        if (scene.ground_half_extent != 0) {
            add(new JPH::PlaneShape(JPH::Plane(JPH::Vec3::sAxisY(), 0), nullptr, scene.ground_half_extent),
                {});
        }
        for (const PeerBody& box : scene.static_boxes) {
            add(box_shape(box.half_extents), box.position);
        }
        if (const auto& terrain = scene.terrain) {
            add(JPH::HeightFieldShapeSettings(terrain->heights.data(), JPH::Vec3::sZero(),
                                              {terrain->spacing, 1, terrain->spacing}, terrain->side)
                    .Create()
                    .Get(),
                terrain->origin);
        }
        if (!scene.triangles.empty()) {
            JPH::TriangleList triangles;
            for (const auto& [a, b, c] : scene.triangles) {
                triangles.emplace_back(to_jolt(a), to_jolt(b), to_jolt(c));
            }
            add(JPH::MeshShapeSettings(triangles).Create().Get(), {});
        }
        const int count = static_cast<int>(ids.size());
        interface.AddBodiesFinalize(ids.data(), count, interface.AddBodiesPrepare(ids.data(), count),
                                    JPH::EActivation::DontActivate);
    }

    const JPH::Shape* box_shape(const Float3& half) {
        JPH::Ref<JPH::Shape>& shape = box_shapes_[{half.x, half.y, half.z}];
        if (shape == nullptr) {
            shape = new JPH::BoxShape(to_jolt(half));
        }
        return shape;
    }

    void add_boxes(const PeerScene& scene) {
        JPH::BodyCreationSettings settings;
        settings.mObjectLayer = moving_layer;
        settings.mAllowedDOFs = JPH::EAllowedDOFs::TranslationX | JPH::EAllowedDOFs::TranslationY |
                                JPH::EAllowedDOFs::TranslationZ;
        settings.mRestitution = scene.restitution;
        // Jolt multiplies a velocity by 1 - damping * dt.
        settings.mLinearDamping = (1 - scene.damping_per_tick) / scene.tick_seconds;
        settings.mOverrideMassProperties = JPH::EOverrideMassProperties::CalculateInertia;

        JPH::BodyInterface& interface = system_.GetBodyInterfaceNoLock();

        std::vector<JPH::BodyID> ids;
        for (const PeerBody& body : scene.bodies) {
            settings.SetShape(box_shape(body.half_extents));
            settings.mPosition = to_jolt(body.position);
            settings.mLinearVelocity = to_jolt(body.velocity);
            settings.mMassPropertiesOverride.mMass = body.mass;
            settings.mFriction = body.frictionless ? 0 : scene.friction;
            settings.mAllowSleeping = body.may_sleep;
            bodies_.push_back(interface.CreateBody(settings));
            ids.push_back(bodies_.back()->GetID());
        }
        const int count = static_cast<int>(ids.size());
        interface.AddBodiesFinalize(ids.data(), count, interface.AddBodiesPrepare(ids.data(), count),
                                    JPH::EActivation::Activate);
    }

    Library library_; // First, because the other members allocate through it.
    Layers layers_;
    JPH::TempAllocatorImplWithMallocFallback scratch_;
    std::unique_ptr<JPH::JobSystem> jobs_;
    JPH::PhysicsSystem system_;
    std::map<std::array<float, 3>, JPH::Ref<JPH::Shape>> box_shapes_;
    std::vector<JPH::Body*> bodies_;
    unsigned threads_;
    float tick_seconds_;
};

} // namespace

Result<std::unique_ptr<Peer>> make_jolt_peer(const PeerScene& scene, unsigned threads) {
    if (!JPH::VerifyJoltVersionID()) {
        return fail(
            "the Jolt library was built with other options than lpl-bench (use conda-forge's jolt-physics)");
    }
    if (scene.bodies.size() + scene.static_boxes.size() + 2 >= JPH::PhysicsSystem::cMaxBodiesLimit) {
        return fail("Jolt holds at most {} bodies", JPH::PhysicsSystem::cMaxBodiesLimit - 3);
    }
    return std::make_unique<JoltPeer>(scene, threads);
}

} // namespace lpl::bench
