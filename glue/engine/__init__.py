"""The rollout engine: compiles tasks and policies, and runs episodes as SIMD lanes on all cores."""
