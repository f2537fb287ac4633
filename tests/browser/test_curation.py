"""A curator's work, with the real worker behind it."""

from playwright.sync_api import expect

from tests.embryos import simulated, write_frames


def similar(page, image):
    return page.request.get(f"/api/v1/images/{image}/similar/?all_images=true&limit=5").json()


def test_a_batch_is_uploaded_corrected_and_reverted(curator_page, tmp_path, check_page):
    page = curator_page
    embryos = simulated(50, seed=11)[30:33]
    frames = write_frames(tmp_path, embryos)
    (tmp_path / "list.csv").write_text(
        "image,gene,stage\n0.png,sim-new,13\n1.png,sim-new,99\n2.png,sim-new,\n"
    )
    page.goto("/admin/")
    page.get_by_role("link", name="Add images").click()
    page.set_input_files("[name=uploads]", [*frames, tmp_path / "list.csv"])
    page.fill("[name=collection]", "Batch")
    page.get_by_role("button", name="Upload and check").click()
    expect(page.locator("#job")).to_contain_text(
        'list.csv, row 3 (1.png): stage "99" is not between 1 and 17'
    )
    page.get_by_role("button", name="Import into").click()
    expect(page.locator(".sheet a")).to_have_count(2)

    page.locator(".sheet a").first.click()
    image = page.url.split("/")[-3]
    first = similar(page, image)
    page.select_option("[name=curated_flip]", "dv")
    page.locator("[name=_continue]").first.click()
    expect(page.locator(".messagelist")).to_contain_text("was changed")
    flipped = similar(page, image)
    page.select_option("[name=curated_stage]", "11")
    page.locator("[name=_continue]").first.click()
    expect(page.locator(".votes .chosen span")).to_have_text("11")
    assert flipped["results"] != first["results"]
    assert [{hit["stage"] for hit in found["results"]} for found in (first, similar(page, image))] == [
        {13},
        {11},
    ]

    page.get_by_role("link", name="History").click()
    page.locator("#result_list tr", has_text="stage").get_by_role("button", name="Revert").click()
    expect(page.locator(".messagelist")).to_contain_text("Reverted 1 change")
    assert similar(page, image) == flipped

    page.goto(f"/review/?image={image}")
    expect(page.locator(".references li:visible")).to_have_text(
        [f"Average of stage {n}" for n in (12, 13, 14)]
    )
    check_page(page)
    page.keyboard.press("v")
    expect(page.locator("figcaption").first).to_contain_text("Flip: none (curated)")
    page.wait_for_load_state()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".references .chosen")).to_have_text("Average of stage 14")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    saved = page.request.get(f"/api/v1/images/{image}/").json()
    assert (saved["stage"], saved["flip"], saved["reviewed"]) == (14, "none", True)

    page.goto(f"/review/?doubt=terms&image={image}&top=3")
    check_page(page)
    names = page.locator(".terms .name").all_inner_texts()
    for key in "yn":
        with page.expect_navigation():
            page.keyboard.press(key)
        page.goto(f"/review/?doubt=terms&image={image}&top=3")
    saved = page.request.get(f"/api/v1/images/{image}/").json()
    assert [saved["accepted_terms"], saved["rejected_terms"]] == [names[:1], names[1:2]]
