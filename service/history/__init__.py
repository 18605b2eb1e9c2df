"""The rules of time: from sightings and declarations to holds, and from holds to hours and peaks. No I/O, no clock."""
