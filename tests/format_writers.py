"""Writers of the formats that posecast reads, with positions worked out by SciPy's rotations."""

import json

import numpy as np
from scipy.spatial.transform import Rotation


def words(values, between=" "):
    return between.join("" if np.isnan(value) else repr(float(value)) for value in values)


def write_bvh(path, rng, frames=5, joints=6, moving=()):
    """A random skeleton, with position channels on the root and on `moving`. Gives `[frame, xyz]` by name."""
    children = {joint: [] for joint in range(joints)}
    for joint in range(1, joints):
        children[int(rng.integers(joint))].append(joint)
    lines, columns, truth = ["HIERARCHY"], [], {}

    def add(joint, turn, place):
        order, offset = "".join(rng.permutation(list("XYZ"))), rng.normal(size=3) * 10
        angles, moves = rng.uniform(-180, 180, (frames, 3)), joint == 0 or joint in moving
        shift = offset + rng.normal(size=(frames, 3)) * moves
        channels = [f"{axis}position" for axis in "XYZ"] * moves + [f"{axis}rotation" for axis in order]
        columns.extend([shift, angles] if moves else [angles])
        lines.extend([f"{'JOINT' if joint else 'ROOT'} j{joint}", "{", f"OFFSET {words(offset)}"])
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        truth[f"j{joint}"] = place = place + turn.apply(shift)
        turn = turn * Rotation.from_euler(order, angles, degrees=True)
        for child in children[joint]:
            add(child, turn, place)
        if not children[joint]:
            lines.extend(["End Site", "{", "OFFSET 0 3 1", "}"])
            truth[f"j{joint}_end"] = place + turn.apply([0, 3, 1])
        lines.append("}")

    add(0, Rotation.identity(frames), 0)
    lines += ["MOTION", f"Frames: {frames}", "Frame Time: 0.0333333", *map(words, np.hstack(columns))]
    path.write_text("\n".join(lines) + "\n")
    return truth


def write_amc(path, rng, frames=4, bones=4):
    """A random skeleton in inches, in the .asf beside `path`. Gives `[frame, xyz]` in metres by name."""
    skeleton = [":units", "length 0.45", "angle deg", ":root", "order TX TY TZ RX RY RZ", "axis XYZ"]
    skeleton += ["position 0 0 0", "orientation 0 0 0", ":bonedata"]
    values = {"root": rng.uniform(-90, 90, (frames, 6))}
    turns = {"root": Rotation.from_euler("xyz", values["root"][:, 3:], degrees=True)}
    truth, hierarchy = {"root": values["root"][:, :3]}, []
    for name in (f"bone{index}" for index in range(bones)):
        parent, dof = rng.choice(list(truth)), rng.choice(["xyz", "xz", "y", "zyx"])
        direction, length, axis = (
            Rotation.random(rng=rng).apply([1, 0, 0]),
            rng.uniform(1, 9),
            rng.normal(size=3) * 50,
        )
        skeleton += ["begin", f"name {name}", f"direction {words(direction)}", f"length {length}"]
        skeleton += [f"axis {words(axis)} XYZ", "dof " + " ".join(f"r{each}" for each in dof), "end"]
        hierarchy.append(f"{parent} {name}")
        values[name] = rng.uniform(-90, 90, (frames, len(dof)))
        own = Rotation.from_euler("xyz", axis, degrees=True)
        turns[name] = (
            turns[parent] * own * Rotation.from_euler(str(dof), values[name], degrees=True) * own.inv()
        )
        truth[name] = truth[parent] + turns[name].apply(direction * length)
    path.with_suffix(".asf").write_text("\n".join([*skeleton, ":hierarchy", "begin", *hierarchy, "end\n"]))
    lines = [":FULLY-SPECIFIED", ":DEGREES"]
    for frame in range(frames):
        lines += [str(frame + 1), *(f"{name} {words(each[frame])}" for name, each in values.items())]
    path.write_text("\n".join(lines) + "\n")
    return {name: place * 0.0254 / 0.45 for name, place in truth.items()}


def write_trc(path, positions, fps=50):
    """`positions` are `[frame, marker, xyz]`, millimetres."""
    frames, markers, _ = positions.shape
    lines = [
        "PathFileType\t4\t(X/Y/Z)\ttrial.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits",
        f"{fps}\t{fps}\t{frames}\t{markers}\tmm",
        "Frame#\tTime\t" + "".join(f"marker {index}\t\t\t" for index in range(markers)),
        "\t\t" + "\t".join(f"{axis}{index + 1}" for index in range(markers) for axis in "XYZ"),
        "",
    ]
    lines += [f"{n + 1}\t{n / fps:.3f}\t" + words(pose.ravel(), "\t") for n, pose in enumerate(positions)]
    path.write_text("\n".join(lines) + "\n")


def walkers(rng, people=2, frames=6, joints=17):
    """`[person, frame, joint, xy]`, pixels: people who stand well apart and drift."""
    bodies = rng.uniform([100, 100], [180, 400], (people, 1, joints, 2))
    bodies[..., 0] += 400 * np.arange(people)[:, None, None]
    return (bodies + rng.normal(size=(people, frames, 1, 2)).cumsum(axis=1)).round(2)


def flat_keypoints(pose):
    return np.nan_to_num(np.column_stack([pose, np.where(np.isnan(pose[:, 0]), 0, 0.9)])).ravel().tolist()


def alphapose_records(positions, ids=None):
    return [
        {"image_id": f"{frame}.jpg", "keypoints": flat_keypoints(pose), "idx": ids[person] if ids else [0.0]}
        for frame in range(positions.shape[1])
        for person, pose in enumerate(positions[:, frame])
        if not np.isnan(pose).all()
    ]


def write_openpose(folder, positions):
    folder.mkdir(parents=True)
    for frame in range(positions.shape[1]):
        people = [
            {"person_id": [-1], "pose_keypoints_2d": flat_keypoints(each)} for each in positions[:, frame]
        ]
        content = {"version": 1.3, "people": people[:: -1 if frame % 2 else 1]}
        (folder / f"cam2_{frame}_keypoints.json").write_text(json.dumps(content))


def write_rows(path, header, rows):
    lines = [header, *(["" if cell != cell else str(cell) for cell in row] for row in rows)]
    path.write_text("".join(",".join(line) + "\n" for line in lines))
    return path
